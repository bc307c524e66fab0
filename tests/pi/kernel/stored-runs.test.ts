// Where runs are kept: out of the way of searches, found again after a move, and pruned.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { test } from "node:test";
import { filePorts } from "../../../js/pi/files.ts";
import { takeLock } from "../../../js/pi/lock.ts";
import { lastingMachine } from "../../../js/pi/system.ts";
import { headless } from "../../../scripts/harness/headless.ts";
import { Sandbox } from "../../../scripts/harness/sandbox.ts";
import { modelSaying, scriptedSteps } from "../../../scripts/harness/scripted-steps.ts";

function project(t) {
  const sandbox = new Sandbox();
  t.after(() => sandbox.remove());
  sandbox.write({ a: "old\n", "../home/.pi/chalin/config.json": { safety: { approvalRiskThreshold: "none" } } });
  sandbox.commitAll();
  const open = async (folder = sandbox.project, ports = {}) => {
    const chalin = await headless(folder, sandbox.home, { ...scriptedSteps(folder), ...ports });
    t.after(() => chalin.close());
    return chalin;
  };
  return { sandbox, open, moved: join(sandbox.root, "moved") };
}

const route = (chalin, ...commands) =>
  chalin.tool("chalin_route", {
    task: "The needle.",
    topology: commands.length > 1 ? "parallel" : "single",
    steps: commands.map((command) => ({ agent: "worker", task: `$ ${command}` })),
  });
const read = (...path) => fs.readFileSync(join(...path), "utf8");
const hits = (folder) => spawnSync("grep", ["-rl", "needle", "."], { cwd: folder, encoding: "utf8" }).stdout;

/** Moves the project as soon as a step's command has run, and then runs no more of them. */
function movingAfterCommand(sandbox, moved) {
  const run = scriptedSteps(sandbox.project)["tools.run"];
  return {
    "tools.run": async (input, request) => {
      const output = await run(input, request);
      if (!fs.existsSync(moved)) fs.renameSync(sandbox.project, moved);
      return output;
    },
  };
}

/** Puts all runs into the project, where earlier versions kept them. */
function storeInProject(sandbox) {
  const runs = join(sandbox.project, ".pi-chalin/runs");
  fs.rmSync(join(runs, "key"));
  fs.cpSync(sandbox.privateFile("runs"), runs, { recursive: true });
  for (const name of fs.readdirSync(runs).filter((it) => it.endsWith(".jsonl"))) {
    // Their headers did not name the tree.
    const [header, ...lines] = read(runs, name).split("\n");
    fs.writeFileSync(
      join(runs, name),
      [JSON.stringify({ ...JSON.parse(header), tree: undefined }), ...lines].join("\n"),
    );
  }
  fs.rmSync(sandbox.privateFile(""), { recursive: true });
  return runs;
}

test("a search of the project meets nothing that a run has stored", async (t) => {
  const { sandbox, open } = project(t);
  const { details } = await route(await open(), "echo b > b", "echo c > c");
  assert.match(read(details.run.logsPath), /needle/);
  assert.match(read(sandbox.privateFile(`artifacts/runs/${details.run.id}/summary.json`)), /needle/);
  assert.equal(hits(sandbox.project), "");
});

test("features are not in the project, and those that were move out whole unless git tracks them", async (t) => {
  const { sandbox, open } = project(t);
  const file = (name, rest = "state.json") => `.pi-chalin/artifacts/features/${name}/${rest}`;
  const handoffs = [{ agent: "scout", status: "complete", summary: "An old needle." }];
  for (const featureId of ["old", "shared"]) {
    const lastRun = { runId: `chalin-${featureId}`, status: "complete", handoffs };
    sandbox.write({ [file(featureId)]: { version: 1, featureId, goal: "That needle", lastRun } });
  }
  sandbox.write({ [file("old", "checkpoints.jsonl")]: "needle", [file("old", "skills/s/SKILL.md")]: "needle" });
  sandbox.git("add", "--force", file("shared"));
  const state = read(sandbox.project, file("old"));
  let moves = 0;
  const once = (input) => (moves++ ? Promise.reject(new Error("cut")) : filePorts["files.move"](input));
  assert.match(await (await open(undefined, { "files.move": once })).command("artifacts old"), /That needle/);

  const chalin = await open(
    undefined,
    modelSaying(() => [{ type: "text", text: "A new needle." }]),
  );
  const steps = [{ agent: "scout", task: "t" }];
  await chalin.tool("chalin_route", { task: "This needle", topology: "single", featureId: "new", steps });
  const questions = [{ question: "Which needle?", choices: [{ label: "a" }, { label: "b" }] }];
  await chalin.tool("chalin_interview", { featureId: "asked", task: "A needle", reason: "r", questions });
  assert.equal(hits(sandbox.project), `./${file("shared")}\n`);
  assert.match(await chalin.command("artifacts old"), /That needle.*scout \(complete\): An old needle/s);
  assert.match(await chalin.command("artifacts new"), /This needle.*scout \(complete\): A new needle/s);
  assert.match(await chalin.command("artifacts asked"), /Goal: A needle/);
  const moved = (name) => read(sandbox.privateFile(`artifacts/features/old/${name}`));
  assert.deepEqual(["state.json", "checkpoints.jsonl", "skills/s/SKILL.md"].map(moved), [state, "needle", "needle"]);
});

test("runs in the project move out whole, wherever the move is cut short", async (t) => {
  const { sandbox, open } = project(t);
  const { id } = (await route(await open(), "echo new > a")).details.run;
  const [runs, patch] = [storeInProject(sandbox), Buffer.from("needle \xe9", "latin1")];
  sandbox.write({ [`${runs}/${id}-1.patch`]: patch, ".pi-chalin/web/audit-000001.jsonl": "needle" });
  for (let round = 0; round < 3; round++) {
    let moves = 0;
    const once = (input) => (moves++ ? Promise.reject(new Error("cut")) : filePorts["files.move"](input));
    assert.match(await (await open(sandbox.project, { "files.move": once })).command("diff"), /\+new/);
  }
  assert.equal(hits(sandbox.project), "");
  assert.deepEqual(fs.readFileSync(sandbox.privateFile(`runs/${id}-1.patch`)), patch);
  await (await open()).command("undo");
  assert.equal(read(sandbox.project, "a"), "old\n");
});

test("runs that git tracks or a live Pi holds, and pi-chalin's files, stay in the project", async (t) => {
  const { sandbox, open } = project(t);
  const first = await open();
  const [tracked, live] = [await route(first, "true"), await route(first, "true")].map((it) => it.details.run.id);
  const runs = storeInProject(sandbox);
  sandbox.write({ [`${runs}/chalin-old.json`]: "{}", ".pi-chalin/cache/webfetch/old.json": "{}" });
  sandbox.git("add", "--force", `${runs}/${tracked}.jsonl`);
  const [release, chalin] = [takeLock(`${runs}/open/${live}.lock`), await open()];
  const left = () => fs.readdirSync(runs).filter((name) => name.startsWith("chalin-"));
  await chalin.command("status");
  assert.deepEqual(left(), [`${tracked}.jsonl`, `${live}.jsonl`, "chalin-old.json"]);
  release();
  await chalin.command("status");
  assert.deepEqual(left(), [`${tracked}.jsonl`, "chalin-old.json"]);
  assert.equal(read(sandbox.project, ".pi-chalin/cache/webfetch/old.json"), "{}");
});

test("a renamed project keeps its runs, and neither a copy nor a clone at its old path gets them", async (t) => {
  const { sandbox, open, moved } = project(t);
  const complete = scriptedSteps(sandbox.project)["models.complete"];
  const paid = (input) => {
    const reply = complete(input);
    return { ...reply, message: { ...reply.message, usage: { input: 9, output: 9, cost: { total: 1 } } } };
  };
  await route(await open(sandbox.project, { "models.complete": paid }), "echo new > a");
  const copy = join(sandbox.root, "copy");
  fs.cpSync(sandbox.project, copy, { recursive: true });
  assert.match(await (await open(copy)).command("activity"), /No route has run/);
  fs.renameSync(sandbox.project, moved);
  assert.match(await (await open(copy)).command("activity"), /No route has run/);
  fs.cpSync(moved, sandbox.project, { recursive: true });
  assert.match(await (await open()).command("activity"), /No route has run/);
  fs.rmSync(sandbox.project, { recursive: true });
  execFileSync("git", ["clone", "--quiet", moved, sandbox.project]);
  assert.match(await (await open()).command("activity"), /No route has run/);
  await route(await open(), "echo clone > a");

  const chalin = await open(moved);
  assert.match(await chalin.command("cost"), /worker/);
  assert.match(await chalin.command("diff"), /\+new/);
  await chalin.command("undo");
  assert.deepEqual([read(moved, "a"), read(sandbox.project, "a")], ["old\n", "clone\n"]);
});

test("runs that were stored in the project keep their undo and worktrees after a rename", async (t) => {
  const { sandbox, open, moved } = project(t);
  sandbox.write({ a: "mine\n", "sub/x": "" });
  const first = await open();
  const { id } = (await route(first, "echo new > a")).details.run;
  const steps = [
    { agent: "worker", task: "$ echo k > k", verify: ["test -f ok"] },
    { agent: "worker", task: "$ echo j > j" },
  ];
  const failed = (await first.tool("chalin_route", { task: "t", topology: "parallel", steps })).details.run;
  await route(await open(join(sandbox.project, "sub")), "echo new > x");
  storeInProject(sandbox);
  fs.renameSync(sandbox.project, moved);

  const chalin = await open(moved);
  await chalin.command("undo");
  await chalin.command(`undo ${id}`);
  assert.deepEqual([read(moved, "a"), read(moved, "sub/x")], ["mine\n", ""]);
  fs.writeFileSync(join(failed.steps[0].unmerged.worktree, "ok"), "");
  const { text } = await chalin.tool("chalin_resume", { runId: failed.id });
  assert.match(text, /^Route complete/);
  assert.equal(read(moved, "k"), "k\n");
});

test("such runs keep their undo when another project has taken the old path, and the two stay apart", async (t) => {
  const { sandbox, open, moved } = project(t);
  sandbox.write({ a: "mine\n" });
  await route(await open(), "echo new > a");
  storeInProject(sandbox);
  fs.renameSync(sandbox.project, moved);
  execFileSync("git", ["clone", "--quiet", moved, sandbox.project]);
  const clone = await open();
  await route(clone, "echo clone > a");

  await (await open(moved)).command("undo");
  assert.deepEqual([read(moved, "a"), read(sandbox.project, "a")], ["mine\n", "clone\n"]);
  await clone.command("undo");
  assert.equal(read(sandbox.project, "a"), "old\n");
});

test("a project keeps its runs after git clean", async (t) => {
  const { sandbox, open } = project(t);
  await route(await open(), "echo new > a");
  sandbox.git("clean", "-fdxq");
  assert.match(await (await open()).command("diff"), /\+new/);
});

/** Runs its command until that has succeeded, since the move may cut it off. */
const persistent = modelSaying((messages) => {
  if (messages.some((it) => it.role === "toolResult" && !it.isError)) return [{ type: "text", text: "Done." }];
  const command = messages[0].content.at(-1).text.split("# Your task\n\n$ ")[1];
  return [{ type: "toolCall", id: `${messages.length}`, name: "bash", arguments: { command } }];
});

for (const commands of [["echo b > b"], ["echo b > b", "echo c > c"]]) {
  test(`a folder that moves under ${commands.length} writers pauses the run, which goes on in the new place`, async (t) => {
    const { sandbox, open, moved } = project(t);
    const paused = await route(await open(sandbox.project, movingAfterCommand(sandbox, moved)), ...commands);
    assert.match(paused.text, /^Route paused.*folder was moved or renamed/s);
    assert.equal(fs.existsSync(sandbox.project), false);
    const { text } = await (await open(moved, persistent)).tool("chalin_resume", {});
    assert.match(text, /^Route complete/);
    assert.doesNotMatch(text, /was gone|cannot be undone/);
    for (const command of commands) assert.equal(read(moved, command.at(-1)), `${command.at(-1)}\n`, text);
    assert.equal(fs.existsSync(sandbox.project), false);
    assert.equal(execFileSync("git", ["worktree", "list"], { cwd: moved, encoding: "utf8" }).split("\n").length, 2);
  });
}

test("a lock is known under another host name, and another machine's is never broken", (t) => {
  const lock = join(project(t).sandbox.root, "lock");
  const release = takeLock(lock);
  const [, pid, started] = fs.readdirSync(lock)[0].split(".");
  release();
  const heldBy = (owner) => {
    fs.rmSync(lock, { recursive: true, force: true });
    fs.mkdirSync(lock);
    fs.writeFileSync(join(lock, `formername.${owner}`), "");
    const taken = takeLock(lock);
    return typeof taken === "string" ? taken : "taken";
  };
  const dead = spawnSync("true").pid;
  assert.equal(heldBy(`${pid}.${started}.${lastingMachine()}_1`), "liveProcess");
  assert.equal(heldBy(`${dead}.1.${lastingMachine()}_1`), "taken");
  assert.equal(heldBy(`${dead}.1.0123456789abcdef_1`), "elsewhere");
  assert.equal(heldBy(`${dead}.1._1`), "elsewhere");
});

test("the cache gives up what nothing needs, then the oldest runs, but no unmerged work or latest undo", async (t) => {
  const { sandbox, open, moved: other } = project(t);
  let weight = 0;
  // Every object seems to be this large.
  const list = (input) =>
    filePorts["files.list"](input).map((it) => (input.path.includes("/objects/") ? { ...it, size: weight } : it));
  const chalin = await open(sandbox.project, { "files.list": list });
  const failing = { agent: "worker", task: "$ echo kept > k", verify: ["test -f none"] };
  const steps = [failing, { agent: "worker", task: "$ true" }];
  const unmerged = (await chalin.tool("chalin_route", { task: "t", topology: "parallel", steps })).details.run.id;
  const oldest = (await route(chalin, "echo 1 > one")).details.run.id;
  // The latest run keeps all files of the tree on which it began.
  fs.rmSync(join(sandbox.project, "one"));
  const latest = (await route(chalin, "echo 2 > two")).details.run.id;
  sandbox.write({ one: "1\n" });

  const cache = join(sandbox.home, ".cache/chalin");
  const store = join(cache, "trees", basename(dirname(sandbox.privateFile("runs"))), "store");
  const git = (input, ...args) => spawnSync("git", ["--git-dir", store, ...args], { input, encoding: "utf8" });
  const garbage = git("garbage", "hash-object", "-w", "--stdin").stdout.trim();
  execFileSync("git", ["clone", "--quiet", sandbox.project, other]);
  const elsewhere = await open(other, { "files.list": list });
  const pruneAt = async (bytes) => {
    weight = bytes;
    fs.rmSync(join(cache, "pruned-at"));
    await route(elsewhere, "sed -i s/none/x/ a");
    weight = 0;
  };
  await pruneAt(1);
  assert.equal(git("", "cat-file", "-e", garbage).status, 0);
  await pruneAt(2 ** 32);
  assert.notEqual(git("", "cat-file", "-e", garbage).status, 0);
  assert.match(await chalin.command(`undo ${oldest}`), /no diff or undo any more.*pruned/);
  assert.match(await chalin.command(`diff ${unmerged}`), /\+kept/);
  await chalin.command(`undo ${latest}`);
  assert.equal(sandbox.git("status", "--porcelain"), "?? one\n");
  assert.match((await route(chalin, "echo 3 > three")).text, /three \(added, \+1 -0\)/);
});
