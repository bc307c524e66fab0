// What a worktree is given beside the tracked files, and what git says in it.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { everyByte, project, writer } from "../harness/own-copies.ts";

const DEPENDENCY = { ".gitignore": "node_modules/\n", "node_modules/dep/index.js": "mine\n", source: "1\n" };

test("small ignored files are there, lead to the copy, stay guarded and are not the step's work", async (t) => {
  const it = await project(t, {
    ".gitignore": "generated/\n*.local\n.env\ndist/\n",
    "generated/deep/api.txt": "API\n",
    "dist/stale.js": "",
    "large.local": "x".repeat(6 << 20),
    ".env": "TOKEN=hunter2\n",
  });
  it.write({ "paths.local": `${it.tree}/data\n` });
  it.commit();
  const { text } = await it.apart(
    "cat generated/deep/api.txt > seen; ls >> seen; grep -c worktrees paths.local >> seen",
  );
  assert.equal(it.read("seen"), "API\ngenerated\npaths.local\nseen\n1\n");
  assert.match(text, /Files changed: seen \(added, \+5 -0\)\n/);
  assert.doesNotMatch(text, /not merged/);
  assert.match((await it.apart("cat .env > leaked")).text, /Refused: `bash cat .env > leaked` \(.*credential.*\)$/m);

  const changed = await it.apart("echo other > generated/deep/api.txt; echo more > seen");
  assert.match(changed.text, /not merged: generated\./);
  assert.equal(it.read("generated/deep/api.txt"), "API\n");
});

test("each step's variables and links lead to its own copy", async (t) => {
  const it = await project(t, DEPENDENCY);
  fs.symlinkSync(join(it.linked, "source"), join(it.tree, "node_modules/absolute"));
  it.commit();
  Object.assign(process.env, { PYTHONPATH: it.linked, OWN_FLAGS: `it's -I${it.tree}/a:${it.tree}2:${it.tree}` });
  const report = (name) =>
    writer(`test "$PYTHONPATH $OWN_FLAGS" = "$PWD it's -I$PWD/a:$(cat neighbour):$PWD" && echo ok > ${name}`);
  it.write({ neighbour: `${it.tree}2` });
  const { text } = await it.route([report("a"), report("b")]);
  assert.match(text, /^Route complete/);

  const start = everyByte(it.tree);
  const write = "echo 2 > node_modules/absolute; echo theirs > node_modules/dep/index.js";
  const failed = await it.apart(write, { verify: ["grep -q 1 source"] });
  assert.equal(failed.status, "failed", failed.text);
  assert.deepEqual(everyByte(it.tree), start);
});

test("what worktrees.setup makes is there for the step, and is not its work", async (t) => {
  const setup = ["echo made > node_modules/made", "echo prepared > scratch; echo prepared >> source"];
  const it = await project(t, { ...DEPENDENCY, source: "1\n2\n3\n4\n5\n" }, { settings: { worktrees: { setup } } });
  it.commit();
  const dryRun = await it.route([writer("a"), writer("b")], { dryRun: true });
  for (const command of setup) assert.ok(dryRun.text.includes(`Each new worktree first runs: ${command}`), dryRun.text);

  const { text } = await it.apart("cat node_modules/made scratch > seen; tail -n +2 source > rest; mv rest source");
  assert.deepEqual([it.read("seen"), it.read("source")], ["made\nprepared\n", "2\n3\n4\n5\n"]);
  assert.deepEqual(Object.keys(everyByte(it.tree)).sort(), [...Object.keys(DEPENDENCY), "seen"].sort());
  assert.doesNotMatch(text, /install again/);
  assert.equal((await it.apart("true")).status, "failed");
});

test("a setup that fails says so, and leaves nothing", async (t) => {
  const settings = { worktrees: { setup: ["echo half > made; echo no such tool >&2; exit 3"] } };
  const it = await project(t, DEPENDENCY, { settings });
  it.commit();
  const { text } = await it.route([writer("echo a > a"), writer("echo b > b")]);
  assert.match(text, /exit 3` of worktrees.setup ended with exit code 3 \(no such tool\)/);
  assert.equal(it.git("worktree", "list").trim().split("\n").length, 1);
});

/** Answers one program's runs in its place. */
const answering = (program, output) => (ports) => ({
  ...ports,
  "process.run": (run, request) => (run.program === program ? output : ports["process.run"](run, request)),
});

test("a folder that is too large, or a link that git does not ignore, has writers take turns", async (t) => {
  const large = await project(t, DEPENDENCY, { wrap: answering("du", { exitCode: 0, stdout: `${6 << 20}\t.` }) });
  const linked = await project(t, { ".gitignore": "node_modules/\n", "../shared/dep": "" });
  fs.symlinkSync(join(linked.sandbox.project, "shared"), join(linked.tree, "node_modules"));
  for (const [it, reason] of [
    [large, "with node_modules, each worktree would need a copy of over 5 GB"],
    [linked, "node_modules is a link out of the project that git does not ignore"],
  ]) {
    it.commit();
    const steps = [writer("echo a > a"), writer("echo b > b")];
    assert.ok((await it.route(steps, { dryRun: true })).text.includes(`take turns in your tree, because ${reason}.`));
    assert.ok((await it.route(steps)).text.includes(`took turns in the main tree, because ${reason}.`));
  }
});

test("no command runs in a copy that could not be completed", async (t) => {
  const wrap = answering("cp", { exitCode: 1, stdout: "", stderr: "No space left on device" });
  const it = await project(t, DEPENDENCY, { wrap });
  it.commit();
  const { text, status, unmerged } = await it.apart("echo a > a");
  assert.match(text, /could not be prepared, because cp failed \(No space left on device\)/);
  assert.deepEqual([status, unmerged ?? null], ["failed", null]);
});

test("a resumed worktree that has links into the user's folder gets a clone first", async (t) => {
  const it = await project(t, DEPENDENCY);
  it.commit();
  const verify = ["test -d .git || echo theirs > node_modules/dep/index.js; test -e ready"];
  const { worktree } = (await it.apart("echo a > a", { verify })).unmerged;
  // As the first release left it.
  for (const ending of [".given", ".sh", "/node_modules/dep"]) fs.rmSync(worktree + ending, { recursive: true });
  fs.symlinkSync(join(it.tree, "node_modules/dep"), join(worktree, "node_modules/dep"));
  fs.writeFileSync(join(worktree, "ready"), "");
  const { text } = await it.core.tool("chalin_resume", {});
  assert.deepEqual(
    [it.read("node_modules/dep/index.js"), fs.existsSync(join(it.tree, "ready"))],
    ["mine\n", true],
    text,
  );
});

test("git says in a worktree what it says in a sparse, filtered and partly staged tree", async (t) => {
  const it = await project(t, {
    ".gitattributes": "*.up filter=case\n*.txt text eol=crlf\n",
    ...Object.fromEntries(["in/same.up", "in/changed.up", "in/staged", "in/local", "out/far"].map((at) => [at, "a\n"])),
    "in/lines.txt": "a\r\n",
  });
  it.git("config", "filter.case.clean", "tr a-z A-Z");
  it.git("config", "filter.case.smudge", "tr A-Z a-z");
  it.commit();
  it.git("sparse-checkout", "set", "--sparse-index", "in");
  it.write({ "in/changed.up": "b\n", "in/staged": "b\n", "in/local": "b\n", "in/intended": "b\n", "in/new": "b\n" });
  it.git("add", "in/staged");
  it.git("add", "--intent-to-add", "in/intended");
  it.git("update-index", "--assume-unchanged", "in/local");
  const ask = "git status --porcelain; git diff; git diff --cached; git ls-files -v; cat in/same.up; ls";
  const users = it.sh(ask);
  const { text } = await it.apart(`said=$(${ask}); echo "$said" > in/said; echo c >> in/same.up`);
  assert.match(text, /^Route complete/);
  assert.deepEqual([it.read("in/said"), it.read("in/same.up")], [users, "a\nc\n"], text);
  assert.doesNotMatch(text, /out\/far/);
});

test("what a check changes in the merged tree is named, and undone with the run", async (t) => {
  const it = await project(t, { ".gitignore": "*.sqlite\n", "dev.sqlite": "rows" });
  it.commit();
  const { text } = await it.apart("echo a > a", { verify: ["rm -f dev.sqlite"] });
  assert.match(text, /On the merged tree, the checks of step-1 \(worker\) changed dev\.sqlite/);
  await it.core.command("undo");
  assert.equal(it.read("dev.sqlite"), "rows");
});

test("nothing in .pi, .pi-chalin or .git comes from a worktree, and the result names it", async (t) => {
  const script = `mkdir -p .pi/extensions a/.pi-chalin b/.git/hooks c/.PI
    echo 1 | tee .pi/extensions/x.ts .pi/settings.json a/.pi-chalin/config.json b/.git/hooks/x c/.PI/x a/.pin`;
  const settings = { safety: { approvalRiskThreshold: "none", sandbox: "off" } };
  const it = await project(t, { "make.sh": script, ".pi/settings.json": "{}" }, { settings });
  it.commit();
  const start = everyByte(it.tree);
  const { text } = await it.apart("sh make.sh");
  const { "a/.pin": made, ...rest } = everyByte(it.tree);
  assert.deepEqual([Boolean(made), rest, fs.readdirSync(join(it.tree, "a"))], [true, start, [".pin"]], text);
  const named = ".pi/extensions/x.ts, .pi/settings.json, a/.pi-chalin/config.json, c/.PI/x, b/.git.";
  assert.ok(text.includes(`never merged: ${named}`), text);
});

test("a dependency folder is searched once for all writers, and again if it changes meanwhile", async (t) => {
  const searches = [];
  let beforeCopy = async () => {};
  const wrap = (ports) => ({
    ...ports,
    "process.run": async (run, request) => {
      if (run.program === "cp") await beforeCopy();
      const output = await ports["process.run"](run, request);
      if (run.args.includes("--no-index")) searches.shift()?.();
      return output;
    },
  });
  const it = await project(t, DEPENDENCY, { wrap });
  it.write({ "node_modules/first": it.tree });
  it.commit();
  const writers = (file) => ["a", "b", "c"].map((name) => writer(`grep -c worktrees node_modules/${file} > ${name}`));
  searches.push(...Array(3).fill(() => {}));
  await it.route(writers("first"));
  assert.deepEqual([searches.splice(0).length, it.read("a"), it.read("c")], [2, "1\n", "1\n"]);

  it.sh("rm a b c");
  const installed = new Promise((done) => searches.push(() => done(it.write({ "node_modules/late": it.tree }))));
  beforeCopy = () => installed;
  await it.route(writers("late"));
  assert.deepEqual(["a", "b", "c"].map(it.read), ["1\n", "1\n", "1\n"]);
});
