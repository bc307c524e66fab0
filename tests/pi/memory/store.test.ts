import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, renameSync, symlinkSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { headless } from "../../../scripts/harness/headless.ts";
import { CHECKOUT } from "../../../scripts/harness/sandbox.ts";
import { route, scene, step, until } from "../harness/scene.ts";

const WRITER = join(import.meta.dirname, "../fixtures/memory-writer.ts");
const storeOf = (sandbox) => join(sandbox.project, ".pi-chalin/memory.sqlite");
const fact = (content) => ({ category: "tooling", content });

function startWriter(t, sandbox, [program, ...args], acknowledged, padding = 0) {
  const child = spawn(program, [...args, WRITER, sandbox.project, sandbox.home, String(padding)]);
  const writer = { child, count: 0, stderr: "", closed: once(child, "close") };
  child.stdout.on("data", (chunk) => {
    const ids = String(chunk).trim().split("\n");
    acknowledged.push(...ids);
    writer.count += ids.length;
  });
  child.stderr.on("data", (chunk) => {
    writer.stderr += chunk;
  });
  t.after(() => child.kill("SIGKILL"));
  return writer;
}

function assertWhole(sandbox, acknowledged) {
  const db = new DatabaseSync(storeOf(sandbox));
  const stored = new Set(
    db
      .prepare("SELECT id FROM memory_records")
      .all()
      .map(({ id }) => id),
  );
  assert.deepEqual(
    acknowledged.filter((id) => !stored.has(id)),
    [],
  );
  assert.equal(db.prepare("PRAGMA integrity_check").get().integrity_check, "ok");
  db.exec("INSERT INTO memory_terms (memory_terms) VALUES ('integrity-check')");
  assert.equal(
    db.prepare("SELECT count(*) AS n FROM memory_terms WHERE memory_terms MATCH 'writer'").get().n,
    stored.size,
  );
  db.close();
}

test("four writers under Node and Bun, killed again and again, lose no acknowledged write", async (t) => {
  const { sandbox } = await scene(t);
  const acknowledged = [];
  let [reads, isDone] = [0, false];
  // A viewer that opens the file for reading and writing, as they do.
  const viewing = until(t, () => {
    if (isDone || acknowledged.length === 0) return isDone;
    const db = new DatabaseSync(storeOf(sandbox));
    try {
      reads += db.prepare("SELECT count(*) AS n FROM memory_records").get().n > 0 ? 1 : 0;
    } finally {
      db.close();
    }
    return isDone;
  });
  const writeAndDie = async (runtime, slot) => {
    for (let round = 0; round < 4; round++) {
      const writer = startWriter(t, sandbox, [runtime], acknowledged);
      await until(t, () => writer.count > 5 + slot + round || writer.child.exitCode !== null);
      writer.child.kill("SIGKILL");
      await writer.closed;
      assert.equal(writer.child.signalCode, "SIGKILL", writer.stderr);
    }
  };
  const writing = Promise.all([process.execPath, process.execPath, "bun", "bun"].map(writeAndDie)).finally(() => {
    isDone = true;
  });
  await Promise.all([writing, viewing]);
  assert.ok(reads > 0 && acknowledged.length > 100);
  assertWhole(sandbox, acknowledged);
});

test("a full disk is an error, and what was saved before stays", async (t) => {
  const { sandbox } = await scene(t);
  const acknowledged = [];
  // A limit on file size makes writes fail as a full disk does.
  const limited = ["bash", "-c", 'trap "" XFSZ; ulimit -f 150; exec "$@"', "bash", process.execPath];
  const writer = startWriter(t, sandbox, limited, acknowledged, 100);
  await writer.closed;
  assert.match(writer.stderr, /memory\.sqlite could not be used.*disk has room/);
  assert.ok(acknowledged.length > 0);
  assertWhole(sandbox, acknowledged);
});

test("a store is followed when it is replaced or put in WAL mode, but never through a link", async (t) => {
  const { sandbox } = await scene(t);
  const chalin = await headless(sandbox.project, sandbox.home);
  t.after(() => chalin.close());
  await chalin.tool("chalin_memory_write", fact("Builds use Bazel"));
  const outside = join(sandbox.root, "moved.sqlite");
  renameSync(storeOf(sandbox), outside);
  await chalin.tool("chalin_memory_write", fact("Builds use Make"));
  assert.doesNotMatch(await chalin.command("memory builds"), /Bazel/);

  const viewer = new DatabaseSync(outside);
  viewer.exec("PRAGMA journal_mode = WAL");
  viewer.close();
  renameSync(outside, storeOf(sandbox));
  assert.match(await chalin.command("memory builds"), /^1 record.*Bazel/s);

  renameSync(storeOf(sandbox), outside);
  symlinkSync(outside, storeOf(sandbox));
  const before = readFileSync(outside);
  assert.match((await chalin.tool("chalin_memory_write", fact("Builds use Ninja"))).text, /it is a link/);
  assert.deepEqual(readFileSync(outside), before);
});

test("pi-chalin's file is backed up and opened by the module", async (t) => {
  const { sandbox } = await scene(t);
  sandbox.write({ ".pi-chalin/config.json": {} });
  const old = new DatabaseSync(storeOf(sandbox));
  old.exec(`CREATE TABLE memory_records (id TEXT PRIMARY KEY, category, content, sourceAgent, confidence, evidence, scope, createdAt, status, reviewedAt);
    CREATE VIRTUAL TABLE memory_fts USING fts5 (id UNINDEXED, content);
    INSERT INTO memory_records VALUES ('memory-1', 'tooling', 'Builds use Bazel', 'scout', 1, NULL, 'project', '', 'active', NULL)`);
  old.close();
  const chalin = await headless(sandbox.project, sandbox.home);
  t.after(() => chalin.close());
  assert.match(await chalin.command("memory bazel"), /memory-1/);
  const backup = new DatabaseSync(
    join(
      sandbox.project,
      ".pi-chalin",
      readdirSync(join(sandbox.project, ".pi-chalin")).find((name) => name.endsWith(".backup")),
    ),
  );
  assert.deepEqual(
    [
      backup.prepare("SELECT id FROM memory_records").get().id,
      backup.prepare("PRAGMA user_version").get().user_version,
    ],
    ["memory-1", 0],
  );
  backup.close();
});

test("what a headless Pi learns in a worktree is recalled in the main checkout, once", async (t) => {
  const { sandbox, cli, pi, requests } = await scene(t, {
    look: [
      { calls: [["read", { path: "BUILD.md" }]] },
      { text: "Done.\n## Memory Candidates\n- tooling: Releases are built with Bazel, see BUILD.md" },
    ],
  });
  sandbox.write({ "BUILD.md": "Bazel" });
  sandbox.commitAll();
  sandbox.git("worktree", "add", "--quiet", "../linked");
  await cli(
    ["--extension", CHECKOUT, "--print", JSON.stringify(route("single", step("scout", "look")))],
    {},
    join(sandbox.root, "linked"),
  );
  sandbox.git("worktree", "remove", "../linked");

  const session = pi();
  const copies = async (prompt) => {
    await session.prompt(prompt);
    return JSON.stringify(requests().at(-1).body.messages).split("Releases are built with Bazel").length - 1;
  };
  assert.deepEqual(
    [
      await copies("Tell me a joke"),
      await copies("How are releases built?"),
      await copies("Are releases built by Bazel?"),
    ],
    [0, 1, 1],
  );
  assert.deepEqual([sandbox.git("status", "--porcelain"), session.notices(), session.stderr], ["", [], ""]);
});

test("vectors are filled in the background in real Pi, with the key from the environment", async (t) => {
  const { sandbox, pi } = await scene(t);
  const keys = new Set();
  const server = createServer(async (request, response) => {
    keys.add(`${request.url} ${request.headers.authorization}`);
    const data = (await json(request)).input.map((text) => ({ embedding: /login|JWT/.test(text) ? [1, 0] : [0, 1] }));
    response.end(JSON.stringify({ data }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const embeddings = { baseUrl: `http://127.0.0.1:${server.address().port}/v1`, model: "m", apiKeyEnv: "EMBED_KEY" };
  sandbox.write({ "../home/.pi/chalin/config.json": { memory: { embeddings } } });

  const session = pi({ env: { EMBED_KEY: "k" } });
  await session.prompt("/chalin memory add auth uses JWT");
  await session.waitFor((record) => record.method === "setStatus" && !record.statusText);
  await session.prompt("/chalin memory login");
  assert.match(session.notices().at(-1), /auth uses JWT/);
  assert.deepEqual([[...keys], existsSync(`${storeOf(sandbox)}.lock`)], [["/v1/embeddings Bearer k"], false]);
});
