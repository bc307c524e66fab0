import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CHECKOUT } from "../../../scripts/harness/sandbox.ts";
import { never, route, scene, step, until, write } from "../harness/scene.ts";

test("guidance is the same on every turn, and goes with /chalin off", async (t) => {
  const { sandbox, pi, requests } = await scene(t);
  const session = pi();
  for (const message of ["Hello", "Refactor everything, it is risky"]) await session.prompt(message);
  assert.deepEqual(readdirSync(sandbox.project), []);
  for (const message of ["/chalin off", "Now?", "/chalin on", "And now?"]) await session.prompt(message);

  const [first, second] = requests();
  assert.equal(first.system, second.system);
  const state = requests().map(({ system, tools }) => [system.includes("<chalin>"), tools.includes("chalin_route")]);
  assert.deepEqual(state, [
    [true, true],
    [true, true],
    [false, false],
    [true, true],
  ]);
});

test("the tools survive a reload of the session, and respect Pi's own --tools", async (t) => {
  const { pi, requests } = await scene(t);
  const first = pi();
  await first.prompt("Hello");
  await first.send({ type: "new_session" });
  await first.prompt("Hello again");
  await first.close();
  await pi({ args: ["--continue"] }).prompt("Resumed");
  await pi({ args: ["--tools", "read,chalin_route"] }).prompt("Listed");
  await pi({ args: ["--tools", "read"] }).prompt("Not listed");
  const state = requests().map(
    ({ system, tools }) => Number(system.includes("<chalin>")) + Number(tools.includes("chalin_route")),
  );
  assert.deepEqual(state, [2, 2, 2, 2, 0]);
});

test("/chalin run reports to the user and to the primary agent", async (t) => {
  const { sandbox, pi, read, requests } = await scene(t, { "add a file": [write("a.txt", "a")], hang: () => never });
  sandbox.write({ "AGENTS.md": "House rule 7." });
  const session = pi({ answer: (_question, [approveOnce]) => approveOnce });
  await session.prompt("/chalin run worker add a file");
  assert.equal(read("a.txt"), "a");
  assert.match(requests("add a file")[0].opening, /House rule 7/);
  await session.prompt("What happened?");
  assert.match(requests()[0].opening, /Files changed: a\.txt \(added, \+1 -0\)/);
  assert.equal((await session.send({ type: "get_session_stats" })).data.tokens.total, 330);

  session.prompt("/chalin run scout hang").catch(() => {});
  await until(t, () => requests("hang").length > 0);
  await session.close();
  assert.equal(session.child.exitCode, 0);
  const later = pi();
  await later.prompt("/chalin activity");
  assert.match(later.notices()[0], /paused\n.*\n\s+its Pi session was closed or reloaded/);
});

test("with no UI a writer needs the flag or the variable", async (t) => {
  const { cli, requests } = await scene(t);
  const args = ["--extension", CHECKOUT, "--print", JSON.stringify(route("single", step("worker", "change")))];
  await cli(args);
  assert.match(requests().at(-1).last, /--chalin-approve medium/);
  assert.equal(requests("change").length, 0);
  await Promise.all([cli(["--chalin-approve", "medium", ...args]), cli(args, { PI_CHALIN_APPROVE: "medium" })]);
  assert.equal(requests("change").length, 2);
  assert.match((await cli(["--extension", CHECKOUT, "--print", "/chalin status"])).stdout, /routing is on/);
});

test("PI_CHALIN_DISABLED registers nothing", async (t) => {
  const { pi, requests } = await scene(t);
  const shown = async (options) => {
    const session = pi(options);
    await session.prompt("Hello");
    const { system, tools } = requests().at(-1);
    const { commands } = (await session.send({ type: "get_commands" })).data;
    return { system, tools, commands: commands.map(({ name }) => name), notices: session.notices() };
  };
  assert.deepEqual(await shown({ env: { PI_CHALIN_DISABLED: "1" } }), await shown({ extension: null }));
});

test("a clone's own files apply only once they are trusted", async (t) => {
  const { sandbox, pi } = await scene(t);
  const config = Buffer.from(
    '\ufeff{ // Saved by PowerShell\r\n"safety": { "approvalRiskThreshold": "NONE" }, }',
    "utf16le",
  );
  sandbox.write({ ".pi-chalin/config.json": config, ".pi-chalin/agents/auditor.md": "---\ntools: Write\n---\nAudit." });
  sandbox.commitAll();
  const outcome = async (options) => {
    const session = pi(options);
    const { statuses } = await session.route(route("single", step("project/auditor", "audit")));
    return [statuses?.[0], session.records.filter((record) => record.method === "select").length];
  };
  assert.deepEqual(await Promise.all([outcome(), outcome({ args: ["--approve"] })]), [
    [undefined, 1],
    ["complete", 0],
  ]);
  assert.deepEqual(await outcome({ answer: (_question, options) => options.at(-1) }), ["complete", 1]);
  assert.deepEqual(await Promise.all([outcome(), outcome({ args: ["--no-approve"] })]), [
    ["complete", 0],
    [undefined, 0],
  ]);
  assert.equal(sandbox.git("status", "--porcelain"), "");
});

test("Pi starts beside pi-chalin, in either order, with one message", async (t) => {
  const { pi } = await scene(t);
  const old = join(import.meta.dirname, "../fixtures/predecessor.mjs");
  for (const session of [pi({ args: ["--extension", old] }), pi({ args: ["--extension", CHECKOUT], extension: old })]) {
    assert.equal((await session.route({})).text, "The old extension answers.");
    assert.equal(session.notices().length, 1);
    assert.match(session.notices()[0], /predecessor\.mjs also has chalin_route, \/chalin\n\s+Remove it/);
  }
});
