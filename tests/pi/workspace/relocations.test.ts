// The user's ignored files when a step moves their folder, on real git.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { everyByte, project, writer } from "../harness/own-copies.ts";

/** The first two patterns cease to fit once the folder has moved. */
const SERVER = {
  ".gitignore": "/server/.env\n/server/node_modules\n*.sqlite\ndist/\n",
  "server/app.js": "code\n",
  "server/lib/more.js": "more\n",
  "server/.env": "KEY=mine\n",
  "server/dev.sqlite": "rows",
  "server/lib/dist/built.js": "built",
  "server/node_modules/dep/index.js": "patched by hand",
};

async function server(t, options = {}) {
  const it = await project(t, SERVER, options);
  it.write({ "server/.env": `ROOT=${it.tree}\n` });
  it.commit();
  const start = everyByte(it.tree);
  const moved = Object.fromEntries(Object.entries(start).map(([at, id]) => [at.replace(/^server/, "backend"), id]));
  const has = (file) => fs.existsSync(join(it.tree, file));
  return { ...it, start, moved, has };
}

const paths = (files) => files.map((file) => file.path);

test("ignored files follow a folder that is moved in a worktree, and go back and forth with undo", async (t) => {
  const it = await server(t);
  for (const move of ["git mv server backend", "mv server backend && git add -A"]) {
    const { text, changedFiles } = await it.apart(move);
    assert.deepEqual(paths(changedFiles), [
      "backend/app.js",
      "backend/lib/more.js",
      "server/app.js",
      "server/lib/more.js",
    ]);
    assert.match(text, /moved along: server\/\.env to backend\/\.env/);
    assert.doesNotMatch(text, /not merged|install again|will be gone/);
    assert.deepEqual([everyByte(it.tree), it.has("server")], [it.moved, false]);

    await it.core.command("undo backend/app.js");
    assert.ok(it.has("backend/.env"));
    assert.match(await it.core.command("undo"), /backend\/node_modules to server\/node_modules/);
    assert.deepEqual([everyByte(it.tree), it.has("backend")], [it.start, false]);
    await it.core.command("undo");
    assert.deepEqual(everyByte(it.tree), it.moved);
    await it.core.command("undo");
  }
});

test("they stay if only the sources move, and replace nothing", async (t) => {
  const it = await server(t);
  await it.apart("mkdir backend && git mv server/app.js server/lib/more.js backend");
  assert.deepEqual([it.has("server/.env"), it.has("backend/.env")], [true, false]);
  await it.core.command("undo");

  const { text } = await it.apart("mv server backend && echo theirs >> backend/dev.sqlite");
  assert.match(text, /not merged: backend\/dev\.sqlite/);
  it.write({ "server/dev.sqlite": "newer rows" });
  assert.match(await it.core.command("undo"), /stay: backend\/dev\.sqlite \(server\/dev\.sqlite is taken\)/);
  assert.deepEqual([it.read("backend/dev.sqlite"), it.read("server/dev.sqlite")], ["rows", "newer rows"]);
});

test("undo moves back what a lone writer's move took along, but nothing that was at the new place", async (t) => {
  const it = await server(t);
  const alone = (command) => it.route([writer(command)], { topology: "single" });
  for (const undo of ["undo", "undo --all"]) {
    await alone("git mv server backend");
    assert.doesNotMatch(await it.core.command(undo), /Left as they are|These keep changes/);
    assert.deepEqual([everyByte(it.tree), it.has("backend")], [it.start, false]);
  }
  await it.core.command("undo");
  assert.deepEqual(everyByte(it.tree), it.moved);

  it.write({ "old/one.js": "1" });
  const before = everyByte(it.tree);
  await alone("mv old/one.js backend/ && rmdir old");
  await it.core.command("undo");
  assert.deepEqual(everyByte(it.tree), before);
});

for (const [name, maxConcurrency] of [
  ["in a worktree", 4],
  ["in turn", 1],
]) {
  test(`a move ${name} that is taken back takes them back, and a resume moves them again`, async (t) => {
    const it = await server(t, { settings: { routes: { maxConcurrency } } });
    const check = "test -d server || test -e allowed";
    const { text } = await it.route([writer("echo a > a", { verify: [check] }), writer("git mv server backend")]);
    const { a, ...rest } = everyByte(it.tree);
    assert.deepEqual(rest, it.start, text);

    it.write({ allowed: "" });
    const resumed = await it.core.tool("chalin_resume", {});
    const { allowed, ...after } = everyByte(it.tree);
    assert.deepEqual(after, { a, ...it.moved }, resumed.text);
  });
}
