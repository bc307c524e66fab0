// Chalin from its sources: installed by Pi from git, and started in a clone.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, readFile, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { homedir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { targetFolder } from "../../../scripts/build.mjs";
import { serveDependencies } from "../../../scripts/harness/registry.ts";
import { CHECKOUT } from "../../../scripts/harness/sandbox.ts";
import { cache } from "../../../scripts/setup.mjs";
import { servePage } from "../harness/page-server.ts";
import { APPROVED, route, scene, step, write } from "../harness/scene.ts";

const run = async (program, args, cwd = CHECKOUT) => (await promisify(execFile)(program, args, { cwd })).stdout;

/** The source files, as a clone would have them. */
async function copySources(to) {
  const files = (await run("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"])).split("\0");
  for (const file of files.filter((name) => name && existsSync(join(CHECKOUT, name)))) {
    cpSync(join(CHECKOUT, file), join(to, file), { preserveTimestamps: true });
  }
}

/** The test's registry has its own archives of the dependencies, so the copy's lock file gets their hashes. */
function lockTo(registry, repository) {
  const file = join(repository, "package-lock.json");
  const lock = JSON.parse(readFileSync(file, "utf8"));
  for (const [name, hash] of Object.entries(registry.integrity)) lock.packages[`node_modules/${name}`].integrity = hash;
  writeFileSync(file, JSON.stringify(lock));
}

async function installAndRoute(t, source, env = {}) {
  const site = await servePage(t);
  const world = await scene(t, { change: [write("a.txt", "a")], ...site.steps });
  const { sandbox, cli, pi, read } = world;
  const registry = await serveDependencies(sandbox.root);
  t.after(registry.close);
  await cli(["install", await source(sandbox, registry)], { PI_OFFLINE: "", ...registry.env, ...env });
  const session = pi({ args: APPROVED, extension: null });
  assert.deepEqual((await session.route(route("single", step("worker", "change")))).statuses, ["complete"]);
  assert.deepEqual([read("a.txt"), session.notices()], ["a", []]);
  await site.assertReadable(world, { extension: null });
}

test("an install from a git URL builds the module, and runs a route", async (t) => {
  // The sandbox has its own home, so the toolchain and the compiled dependencies are named.
  const toolchain = {
    CHALIN_CACHE: cache,
    CARGO_HOME: process.env.CARGO_HOME ?? join(homedir(), ".cargo"),
    RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup"),
    CARGO_TARGET_DIR: targetFolder,
    CARGO_NET_OFFLINE: "true",
  };
  const source = async (sandbox, registry) => {
    const repository = join(sandbox.root, "repository");
    await copySources(repository);
    lockTo(registry, repository);
    for (const args of ["init -q", "add --all", "commit -qm Sources", "update-server-info"])
      sandbox.git("-C", repository, ...args.split(" "));
    assert.equal(existsSync(join(repository, "dist")), false);
    const server = createServer((request, response) => {
      const file = new URL(request.url, "http://x").pathname.replace("/owner/chalin.git", join(repository, ".git"));
      readFile(file, (error, bytes) => response.writeHead(error ? 404 : 200).end(bytes));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close());
    return `http://127.0.0.1:${server.address().port}/owner/chalin.git`;
  };
  await installAndRoute(t, source, toolchain);
});

test("without a terminal, start runs the demo", async () => {
  const output = await run(process.execPath, ["scripts/start.ts"]);
  const story = [
    "SCRIPTED MODEL",
    "At the start, the tests fail",
    "fails with the original ones",
    "Verdict: changes",
    "sends the work back",
    "Route complete.*after 1 fix round",
    "After the route, the tests pass",
    "Now, the tests fail",
    "back to before",
    // The user's own line and the fix are both left.
    "\\+// The middle value.*\\n\\+ .*a - b",
    "At the end, the tests pass",
  ];
  assert.match(output, new RegExp(story.join(".*"), "s"));
});

test("set-up names a tool that it cannot install, and the command for it", async (t) => {
  const { sandbox } = await scene(t);
  const bare = promisify(execFile)(process.execPath, ["scripts/task.mjs", "build"], {
    cwd: CHECKOUT,
    env: { PATH: sandbox.project, HOME: sandbox.home },
  });
  await assert.rejects(bare, {
    code: 1,
    stderr: /Missing: Rust .*\nTo install it yourself: .*rustup target add wasm32-unknown-unknown/,
  });
});
