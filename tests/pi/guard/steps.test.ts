import assert from "node:assert/strict";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CHECKOUT, PI } from "../../../scripts/harness/sandbox.ts";
import { APPROVED, bash, never, route, scene, step, until, untilDead, write } from "../harness/scene.ts";

const outputs = (request) =>
  request.body.messages.filter((message) => message.role === "tool").map((message) => message.content);

test("without a sandbox, a reviewer can look and check, and nothing else", async (t) => {
  const refused = ["echo x > a.txt", "ls\nrm a.txt", "find . -delete", "git branch -D main"];
  const { sandbox, pi, requests } = await scene(t, {
    review: [
      ...[...refused, "grep -rn node src", "npm run -s test"].map((command) => bash(command)),
      { calls: [["grep", { pattern: "node" }]] },
    ],
  });
  sandbox.write({
    "a.txt": "a",
    "src/x": "node",
    ".env": "node=secret",
    "../home/.pi/chalin/config.json": { safety: { sandbox: "off" } },
    "package.json": { scripts: { test: "echo checked" } },
  });
  sandbox.commitAll();
  await pi().route(route("single", step("reviewer", "review")));
  const seen = outputs(requests("review").at(-1));
  assert.deepEqual(
    seen.slice(0, 6).map((output) => output.trim().split(" ")[0]),
    [...refused.map(() => "Refused:"), "src/x:1:node", "checked"],
  );
  assert.match(seen[6], /^src\/x:1: node$.*\[Matches in credential files were withheld/ms);
  assert.doesNotMatch(seen[6], /secret/);
  assert.equal(sandbox.git("status", "--porcelain"), "");
});

test("links and Pi's path spellings lead no write out of the tree", async (t) => {
  const paths = ["out/x", "dangling", "~/x", "sub/../../x", ".git/hooks/x", "../project-2/x"];
  const { sandbox, pi, requests } = await scene(t, {
    escape: [...paths.map((path) => write(path, "x")), write("@inside.txt", "x")],
  });
  sandbox.commitAll();
  symlinkSync(sandbox.home, join(sandbox.project, "out"));
  symlinkSync("../made-through-a-link", join(sandbox.project, "dangling"));
  const { details } = await pi({ args: APPROVED }).route(route("single", step("worker", "escape")));
  assert.deepEqual(
    outputs(requests("escape").at(-1)).map((output) => output.startsWith("Refused:")),
    [...paths.map(() => true), false],
  );
  assert.deepEqual(details.run.changedFiles, [{ path: "@inside.txt", change: "added", added: 1, removed: 0 }]);
  assert.deepEqual(
    [readdirSync(sandbox.root).sort(), existsSync(join(sandbox.home, "x"))],
    [["home", "project"], false],
  );
});

test("without a sandbox too, no process outlives its command, and a Pi started by one has no Chalin", async (t) => {
  const { sandbox, pi, read, requests } = await scene(t, {
    spawn: [
      bash("(while true; do echo tick; sleep 0.02; done) & echo $! > noisy", { timeout: 0.5 }),
      bash("sleep 600 & echo $! > quiet"),
      bash("sh ./nested.sh"),
    ],
  });
  const nested = [process.execPath, PI, "--extension", CHECKOUT, "--print", "Nested"];
  sandbox.write({ "nested.sh": nested.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ") });
  sandbox.write({ "../home/.pi/chalin/config.json": { safety: { sandbox: "off" } } });
  const session = pi({ args: APPROVED });
  await session.route(route("single", step("worker", "spawn")));
  await Promise.all(["noisy", "quiet"].map((name) => untilDead(t, Number(read(name)))));
  assert.equal(
    requests()
      .find((request) => request.opening === "Nested")
      .tools.includes("chalin_route"),
    false,
  );
  assert.equal((await session.send({ type: "bash", command: 'echo "[$PI_CHALIN_CHILD]"' })).data.output, "[]\n");
});

test("other extensions see a step's calls, and lend it their tools", async (t) => {
  const { sandbox, pi, read, requests } = await scene(t, {
    work: [write("vetoed.txt", "x"), bash("echo hi"), { calls: [["ticket", {}]] }],
  });
  sandbox.write({ "../home/.pi/agent/agents/triage.md": "---\ntools: Write, Bash, ticket\n---\nTriage." });
  const args = [...APPROVED, "--extension", join(import.meta.dirname, "../fixtures/neighbour.mjs")];
  await pi({ args, env: { NEIGHBOUR_LOG: join(sandbox.root, "log") } }).route(route("single", step("triage", "work")));
  assert.deepEqual(outputs(requests("work").at(-1)), ["The neighbour says no.", "hi\n", "Ticket 42"]);
  assert.equal(read("../log"), `chalin_route \nwrite ${sandbox.project}/vetoed.txt\nbash echo hi\nticket \n`);
  assert.equal(existsSync(join(sandbox.project, "vetoed.txt")), false);
});

test("a writer waits for one in another Pi, until that Pi is killed", async (t) => {
  const { pi, requests } = await scene(t, { hold: () => never });
  const [first, second] = [pi({ args: APPROVED }), pi({ args: APPROVED })];
  first.route(route("single", step("worker", "hold"))).catch(() => {});
  await until(t, () => requests("hold").length > 0);
  const waiting = second.route(route("single", step("worker", "next")));
  await second.waitFor((record) => /waiting for the writer/.test(record.partialResult?.content[0].text));
  assert.equal(requests("next").length, 0);
  first.child.kill("SIGKILL");
  assert.deepEqual((await waiting).statuses, ["complete"]);
});
