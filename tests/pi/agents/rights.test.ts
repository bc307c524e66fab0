// Rights never widen: not by another extension's tools, a misspelling or a broken config.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CHECKOUT } from "../../../scripts/harness/sandbox.ts";
import { APPROVED, bash, route, scene, step } from "../harness/scene.ts";

const LATE_TOOLS = ["--extension", join(import.meta.dirname, "../fixtures/late-tools.mjs")];
const OWN = "../home/.pi/chalin";

test("a profile's limits hold at each request and call, and leave its steps alone", async (t) => {
  const calls = [
    ["relay", { tool: "scripted" }],
    ["in_turn", {}],
    ["bash", { command: "touch made" }],
    ["listed", {}],
    ["chalin_route", route("single", step("runner", "run"))],
  ];
  const it = await scene(t, { run: [{ calls: [["scripted", {}]] }] }, ({ turn }) =>
    calls[turn] ? { calls: [calls[turn]] } : { text: "Done." },
  );
  it.sandbox.write({
    [`${OWN}/agents/narrow.md`]: "---\ntools: read, relay, listed, chalin_route\n---\nBe careful.",
    [`${OWN}/agents/runner.md`]: "---\ntools: scripted\n---\nRun it.",
  });
  const pi = it.pi({ args: [...APPROVED, "--extension", CHECKOUT, ...LATE_TOOLS], extension: "" });
  await pi.prompt("/agent narrow");
  await pi.prompt("Go.");

  const requests = it.requests();
  const offered = new Set(requests.flatMap((request) => request.tools));
  assert.deepEqual([...offered].sort(), ["chalin_route", "listed", "read", "relay"]);
  assert.doesNotMatch(requests[1].system, /SNIPPET OF in_turn/);
  assert.match(requests[1].last, /"narrow" does not allow the tool scripted/);
  assert.doesNotMatch(requests[2].last, /RAN/);
  assert.match(requests[3].last, /does not allow the tool bash/);
  assert.ok(!existsSync(join(it.sandbox.project, "made")));
  assert.match(requests[4].last, /RAN listed/);
  assert.match(it.requests("run")[1].last, /RAN scripted/);

  await pi.prompt("/agent reset");
  await pi.prompt("Again.");
  assert.ok(["at_start", "in_turn", "bash"].every((name) => it.requests().at(-1).tools.includes(name)));
});

test("an agent with a misspelt limit only reads, as a step and as a profile, until it is mended", async (t) => {
  const it = await scene(t);
  const save = (field) =>
    it.sandbox.write({ [`${OWN}/agents/careful.md`]: `---\ntools: Read, Write, Bash\n${field}: Bash\n---\nWork.` });
  save("disalowedTools");
  const pi = it.pi({ args: APPROVED });
  const { text } = await pi.route(route("single", step("careful", "work")));
  assert.match(text, /"disalowedTools" is not a field/);
  assert.ok(!it.requests("work")[0].tools.some((name) => ["write", "bash"].includes(name)));

  await pi.prompt("/agent careful");
  await pi.prompt("Hello.");
  assert.deepEqual(it.requests().at(-1).tools, ["read"]);
  save("disallowedTools");
  await pi.prompt("Hello.");
  assert.deepEqual(it.requests().at(-1).tools, ["read", "write"]);
});

test("with a config that cannot be parsed, a route with a shell asks although it was approved at the start", async (t) => {
  const it = await scene(t, { work: [bash("touch made")] });
  it.sandbox.write({ [`${OWN}/config.json`]: '{ "safety": { "denyCommands": ["touch"] }' });
  const questions: string[] = [];
  const pi = it.pi({ args: APPROVED, answer: (title) => void questions.push(title) });
  assert.deepEqual((await pi.route(route("single", step("scout", "look")))).statuses, ["complete"]);
  assert.match((await pi.route(route("single", step("worker", "work")))).text, /declined/);
  assert.equal(questions.length, 1);
  assert.match(questions[0], /safety.denyCommands of ~\/.pi\/chalin\/config.json are not in force/);
  assert.equal(it.requests("work").length, 0);
});
