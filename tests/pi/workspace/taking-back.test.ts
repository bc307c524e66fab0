// Work that fails its checks on the merged tree, on real git.
import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { filePorts } from "../../../js/pi/files.ts";
import { systemPorts } from "../../../js/pi/system.ts";
import { headless } from "../../../scripts/harness/headless.ts";
import { Sandbox } from "../../../scripts/harness/sandbox.ts";
import { modelSaying, scriptedSteps } from "../../../scripts/harness/scripted-steps.ts";
import { diesAt } from "../harness/team.ts";

const writer = (command, ...verify) => ({ agent: "worker", task: `$ ${command}`, verify });
const parallel = (...steps) => ({ task: "t", topology: "parallel", steps });
/** The second has no check and breaks that of the first. The third is fine. */
const CLASH = parallel(
  writer("echo a > a.flag", "test ! -f b.flag"),
  writer("echo b > b.flag"),
  writer("echo c > c.flag", "test -f c.flag"),
);

/** Runs its task, and gives its file another name when it hears that its work was taken back. */
function model(messages) {
  const run = (command) => [{ type: "toolCall", id: `${messages.length}`, name: "bash", arguments: { command } }];
  const task = messages[0].content.at(-1).text.split("# Your task\n\n$ ")[1];
  if (messages.length === 1) return run(task);
  const news = messages.slice(messages.findLastIndex((it) => it.role === "assistant"));
  const hasHeard = /taken back.*test ! -f/.test(JSON.stringify(news));
  return hasHeard && task.includes("b.flag") ? run("mv b.flag mended.flag") : [{ type: "text", text: "Done." }];
}

function project(t, routes = {}) {
  const sandbox = new Sandbox();
  t.after(() => sandbox.remove());
  sandbox.write({
    text: "1\n2\n3\n4\n5\n",
    "../home/.pi/chalin/config.json": { safety: { approvalRiskThreshold: "none" }, routes },
  });
  sandbox.commitAll();
  const ports = { ...filePorts, ...systemPorts, ...scriptedSteps(sandbox.project), ...modelSaying(model) };
  const open = async (own = ports) => headless(sandbox.project, sandbox.home, own);
  const flags = () => readdirSync(sandbox.project).filter((name) => name.endsWith(".flag"));
  return { sandbox, ports, open, flags };
}

const statuses = ({ details }) => details.run.steps.map((it) => it.status);

for (const [name, maxConcurrency] of [
  ["in worktrees", 4],
  ["that take turns", 1],
]) {
  test(`of writers ${name}, only the one that breaks a check goes, and it mends that on a resume`, async (t) => {
    const { sandbox, open, flags } = project(t, { maxConcurrency });
    const chalin = await open();
    const result = await chalin.tool("chalin_route", CLASH);
    assert.deepEqual(statuses(result), ["complete", "failed", "complete"], result.text);
    assert.deepEqual(flags(), ["a.flag", "c.flag"]);
    const { changedFiles, steps } = result.details.run;
    assert.deepEqual([changedFiles.map((it) => it.path), steps[1].changedFiles], [flags(), []]);
    assert.equal(steps[0].checksAfterMerge[0].status, "passed");
    assert.match(result.text, /Not merged: b.flag \(added, \+1 -0\). It is kept as the patch/);
    assert.match(result.text, /merged tree beside the work of step-1 \(worker\).*chalin_resume gives a step the work/s);
    sandbox.git("apply", "--check", steps[1].unmerged.patch);

    const resumed = await chalin.tool("chalin_resume", {});
    assert.deepEqual(statuses(resumed), ["complete", "complete", "complete"], resumed.text);
    assert.deepEqual(flags(), ["a.flag", "c.flag", "mended.flag"]);
    assert.ok(!existsSync(steps[1].unmerged.patch));
    assert.deepEqual(
      resumed.details.run.changedFiles.map((it) => it.path),
      flags(),
    );
    await chalin.command("undo");
    assert.equal(sandbox.git("status", "--porcelain"), "");
    await chalin.close();
  });
}

test("a writer that fails its own checks in its turn leaves nothing", async (t) => {
  const { open, flags } = project(t, { maxConcurrency: 1 });
  const chalin = await open();
  const request = parallel(writer("echo a > a.flag"), writer("echo c > c.flag", "test ! -f a.flag"));
  assert.deepEqual(statuses(await chalin.tool("chalin_route", request)), ["complete", "failed"]);
  assert.deepEqual(flags(), ["a.flag"]);
  await chalin.close();
});

test("what the user saves during the checks stays, also in the file that is taken back", async (t) => {
  const { sandbox, ports, open, flags } = project(t);
  const read = () => readFileSync(join(sandbox.project, "text"), "utf8");
  const saving = (input, request) => {
    if (read().startsWith("one")) sandbox.write({ text: read().replace("5", "mine") });
    return ports["tools.run"](input, request);
  };
  const chalin = await open({ ...ports, "tools.run": saving });
  const request = parallel(writer("sed -i s/1/one/ text", "grep -q 5 text"), writer("echo c > c.flag"));
  const result = await chalin.tool("chalin_route", request);
  assert.deepEqual(statuses(result), ["failed", "complete"], result.text);
  assert.deepEqual([read(), flags()], ["1\n2\n3\n4\nmine\n", ["c.flag"]]);
  await chalin.command("undo");
  assert.deepEqual([read(), flags()], ["1\n2\n3\n4\nmine\n", []]);
  await chalin.close();
});

test("it ends the same wherever its Pi dies while work is moved", async (t) => {
  for (let fatal = 0; ; fatal++) {
    const { sandbox, ports, open, flags } = project(t);
    const records = [];
    const isFatal = (text) =>
      (text.includes('"type":"moving"') ||
        (records.length > 0 && /"type":"(takenBack|changed|rechecked)"/.test(text))) &&
      records.push(text) > fatal;
    if (!(await diesAt(isFatal, { ports, open }, CLASH))) return assert.ok(fatal > 6);

    const chalin = await open();
    const merged = (await chalin.command("diff")).split("Not merged")[0];
    assert.deepEqual([...merged.matchAll(/^\+\+\+ b\/(.*)/gm)].map((it) => it[1]).sort(), flags(), merged);
    let result = await chalin.tool("chalin_resume", {});
    assert.ok(!flags().includes("b.flag"), result.text);
    if (result.details.run.status !== "complete") result = await chalin.tool("chalin_resume", {});
    const context = `${records.at(-1).slice(0, 200)}\n${result.text}`;
    assert.deepEqual([result.details.run.status, flags()], ["complete", ["a.flag", "c.flag", "mended.flag"]], context);
    assert.equal(sandbox.git("worktree", "list").trim().split("\n").length, 1, context);
    await chalin.command("undo");
    assert.equal(sandbox.git("status", "--porcelain"), "", context);
    await chalin.close();
  }
});

test("after a kill, merged work is still checked among the packages that it has installed", async (t) => {
  const scene = project(t);
  const { sandbox, open, flags } = scene;
  sandbox.write({ ".gitignore": "node_modules/\n", "node_modules/old": "" });
  const installs = writer("echo 1 > node_modules/new; echo a > a.flag", "test -f node_modules/new");
  const isRecheck = (text) => text.includes('"afterMerge":true');
  assert.ok(await diesAt(isRecheck, scene, parallel(installs, writer("echo c > c.flag"))));

  const chalin = await open();
  await chalin.command("clean --yes");
  const result = await chalin.tool("chalin_resume", {});
  assert.deepEqual([result.details.run.status, flags()], ["complete", ["a.flag", "c.flag"]], result.text);
  assert.equal(sandbox.git("worktree", "list").trim().split("\n").length, 1);
  await chalin.close();
});

test("a run that has failed is checked among its packages when it is resumed, and frees them at its end", async (t) => {
  const { sandbox, open, flags } = project(t);
  sandbox.write({ ".gitignore": "node_modules/\n", "node_modules/old": "" });
  const worktrees = () => sandbox.git("worktree", "list").trim().split("\n").length - 1;
  const chalin = await open();
  t.after(() => chalin.close());
  const installs = writer("echo 1 > node_modules/new; echo a > a.flag", "test ! -f b.flag -a -f node_modules/new");
  const failed = await chalin.tool("chalin_route", parallel(installs, writer("echo b > b.flag")));
  assert.deepEqual([failed.details.run.status, flags(), worktrees()], ["failed", ["a.flag"], 1], failed.text);

  await chalin.command("clean --yes");
  const { details, text } = await chalin.tool("chalin_resume", { runId: failed.details.run.id });
  assert.deepEqual([details.run.status, flags(), worktrees()], ["complete", ["a.flag", "mended.flag"], 0], text);
});

test("the packages of a failed run go when the run is cleaned up", async (t) => {
  const { sandbox, open } = project(t);
  sandbox.write({ ".gitignore": "node_modules/\n", "node_modules/old": "" });
  const chalin = await open();
  t.after(() => chalin.close());
  const installs = writer("echo 1 > node_modules/new; echo a > a.flag", "test -f node_modules/new");
  const { run } = (await chalin.tool("chalin_route", parallel(installs, writer("true")))).details;
  assert.deepEqual([run.status, sandbox.git("worktree", "list").includes(run.id)], ["failed", true]);
  await chalin.command(`clean ${run.id} --yes`);
  assert.equal(sandbox.git("worktree", "list").includes(run.id), false);
});

test("a background writer's work goes when it fails beside what the user has saved meanwhile", async (t) => {
  const { sandbox, ports, open, flags } = project(t);
  const posted = [];
  const chalin = await open({
    ...ports,
    "session.post": ({ text }) => void posted.push(text),
    "tools.run": (input, request) => {
      sandbox.write({ "mine.flag": "first line\nsecond line\n" });
      return ports["tools.run"](input, request);
    },
  });
  const steps = [writer("echo a > a.flag", "! cat mine.flag")];
  await chalin.tool("chalin_route", { task: "t", topology: "single", background: true, steps });
  assert.deepEqual(posted, []);
  await chalin.settle();
  assert.match(posted[0], /taken back, because its checks.*\(exit 1\):\n {4}first line\n {4}second line\n/);
  assert.deepEqual(flags(), ["mine.flag"]);
  assert.match(await chalin.command("diff"), /Not merged, from step-1.*\+a\n/s);

  sandbox.git("clean", "--force", "mine.flag");
  await chalin.close();
  const next = await open();
  await next.command("resume --foreground");
  assert.deepEqual(flags(), ["a.flag"]);
  await next.close();
});
