// Long work in real Pi: killed, resumed, and in the background.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CHECKOUT } from "../../../scripts/harness/sandbox.ts";
import { APPROVED, bash, never, route, scene, step, until, write } from "../harness/scene.ts";

const worktrees = (sandbox) => sandbox.git("worktree", "list").trim().split("\n").length - 1;
const resultsOf = (records, tool) =>
  records.filter((it) => it.type === "tool_execution_end" && it.toolName === tool).map((it) => it.result);
const heard = (request, words) => JSON.stringify(request.body.messages).split(words).length - 1;

/** Routes what is JSON, and resumes a run when it is told of one. */
function primary(request) {
  if (request.turn === 0 && request.last.startsWith("{"))
    return { calls: [["chalin_route", JSON.parse(request.last)]] };
  if (request.turn === 0 && request.last.includes("call chalin_resume")) return { calls: [["chalin_resume", {}]] };
  return { text: request.last.includes("has ended") ? `Saw: ${request.last.split("\n")[2]}` : "Noted." };
}

for (const topology of ["single", "chain", "parallel", "dag"]) {
  test(`after kill -9, "continue" does only what was left of a ${topology} route`, async (t) => {
    let isKilled = false;
    const slow = (request) => [bash("echo once >> slow.txt"), isKilled ? write("end.txt", "end") : never][request.turn];
    const { sandbox, pi, read, requests } = await scene(t, { quick: [bash("echo once >> quick.txt")], slow }, primary);
    sandbox.commitAll();
    const writers = ["quick", "slow"].map((task) => step("worker", task, { id: task, expectChanges: true }));
    const last = step("reviewer", "last", { after: ["quick", "slow"] });
    const steps = { single: [writers[1]], dag: [...writers, last] }[topology] ?? writers;
    const first = pi({ args: APPROVED });
    first.prompt(JSON.stringify(route(topology, ...steps))).catch(() => {});
    await until(
      t,
      () =>
        requests("slow").length === 2 &&
        (topology === "single" || (requests("quick").length === 2 && read("quick.txt"))),
    );

    const second = pi({ args: APPROVED });
    await second.prompt("/chalin resume chalin");
    assert.match(second.notices().at(-1), /It is running in another Pi/);
    first.child.kill("SIGKILL");
    await first.close();
    isKilled = true;

    const [{ details }] = resultsOf(await second.prompt("continue"), "chalin_resume");
    assert.deepEqual(
      details.run.steps.map((it) => it.status),
      steps.map(() => "complete"),
    );
    assert.deepEqual([read("slow.txt"), read("end.txt"), worktrees(sandbox)], ["once\n", "end", 0]);
    assert.deepEqual([requests("quick").length, requests("slow").length], [topology === "single" ? 0 : 2, 4]);
    await second.prompt("/chalin undo");
    assert.equal(sandbox.git("status", "--porcelain"), "");
  });
}

test("a writer in the background works apart while the user talks, is steered, and is reported once", async (t) => {
  const go = Promise.withResolvers();
  const work = (request) => {
    if (heard(request, "Name it b")) return request.turn === 0 ? write("b.txt", "b") : undefined;
    return request.turn === 0 ? write("a.txt", "a") : go.promise;
  };
  const { sandbox, pi, read, requests } = await scene(t, { work }, primary);
  sandbox.commitAll();
  const session = pi({ args: APPROVED });
  const begun = await session.route({ ...route("single", step("worker", "work")), background: true });
  assert.equal(begun.details.run.status, "running");
  await until(t, () => requests("work").length === 2);
  await session.prompt("How is the weather?");
  assert.ok(requests().at(-1).tools.includes("chalin_control"));
  assert.deepEqual([existsSync(join(sandbox.project, "a.txt")), worktrees(sandbox)], [false, 1]);

  await session.prompt("/chalin steer worker Name it b");
  const from = session.records.length;
  go.resolve(write("c.txt", "c"));
  await session.waitFor((record) => record.type === "agent_settled", from);
  assert.deepEqual([read("a.txt"), read("b.txt"), existsSync(join(sandbox.project, "c.txt"))], ["a", "b", false]);
  await session.prompt("Thanks");
  assert.equal(heard(requests().at(-1), "in the background has ended"), 1);
});

test("a result that comes while the agent is at work survives an interrupt", async (t) => {
  const go = Promise.withResolvers();
  const others = (request) => (request.last === "Think" ? never : primary(request));
  const { pi, requests } = await scene(t, { look: [go.promise] }, others);
  const session = pi();
  const begun = await session.route({ ...route("single", step("scout", "look")), background: true });
  const thinking = session.prompt("Think");
  await until(t, () => requests().at(-1).last === "Think");
  go.resolve({ text: "Found." });
  await until(t, () => !existsSync(begun.details.run.logsPath.replace(/(chalin-[\w-]+)\.jsonl/, "open/$1")));
  await session.send({ type: "clear_queue" });
  await session.send({ type: "abort" });
  await thinking;
  await session.prompt("Well?");
  assert.equal(heard(requests().at(-1), "in the background has ended"), 1);
});

test("print mode waits for a run in the background", async (t) => {
  const late = async () => {
    await until(t, () => requests().length === 2);
    return { text: "Found." };
  };
  const { cli, requests } = await scene(t, { look: late }, primary);
  const request = { ...route("single", step("scout", "look")), background: true };
  const { stdout } = await cli(["--extension", CHECKOUT, "--print", JSON.stringify(request)]);
  assert.equal(stdout, "Saw: Route complete: 1 of 1 step complete.\n");
});

test("a new session and quitting each pause a run in the background, with its work kept", async (t) => {
  let mayEnd = false;
  const work = (request) => [write("a.txt", "a"), mayEnd ? undefined : never][request.turn];
  const { sandbox, pi, read, requests } = await scene(t, { work }, primary);
  sandbox.commitAll();
  const first = pi({ args: APPROVED });
  await first.route({ ...route("single", step("worker", "work")), background: true });
  await until(t, () => requests("work").length === 2);
  await first.send({ type: "new_session" });
  await first.prompt("continue");
  await until(t, () => requests("work").length === 3);
  await first.close();
  assert.equal(first.stderr, "");

  mayEnd = true;
  const second = pi({ args: APPROVED });
  await second.prompt("/chalin clean 0 --yes");
  await second.prompt("/chalin activity");
  assert.match(second.notices().join("\n"), /it has unmerged work.*: paused, 0 of 1/s);
  await second.prompt("/chalin resume --foreground");
  assert.deepEqual([read("a.txt"), worktrees(sandbox), requests("work").length], ["a", 0, 4]);
  await second.prompt("/chalin clean 0 --yes");
  assert.match(second.notices().at(-1), /^Removed 1 run, (\d checkpoints?, )?the stored versions of files\.$/);
});
