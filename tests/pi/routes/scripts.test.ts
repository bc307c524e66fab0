// Code mode and other extensions use routes and advisors, in real Pi.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { validateToolArguments } from "@earendil-works/pi-ai";
import { example } from "../../repo/pages.ts";
import { APPROVED, route, scene, step, until, write } from "../harness/scene.ts";

const CODE_MODE = ["--tools", "+codemode"];
const isAdvisor = (request) => request.system.startsWith("You advise a coding agent");
const calling = (name, args) => (request) => {
  if (isAdvisor(request)) return { text: "ADVICE\nVerdict: revise - add a test" };
  return request.turn === 0 && request.tools.includes(name) ? { calls: [[name, args]] } : { text: "Noted." };
};
const lastResult = (records) => records.findLast((record) => record.type === "tool_execution_end").result;

/** Loads the source as another extension. */
function extension({ sandbox }, source) {
  sandbox.write({ "../other.mjs": source });
  return ["--extension", join(sandbox.root, "other.mjs")];
}

test("the manual's script fans out, loops and consults", async (t) => {
  // Neither reviewer answers until both are at work.
  const review = (text) => async () => {
    await until(t, () => it.requests("Review csv.js").length > 0 && it.requests("Review ini.js").length > 0);
    return { text };
  };
  const steps = {
    "Review csv.js": review("It drops quotes.\nVerdict: changes"),
    "Review ini.js": review("Verdict: approve"),
    "Fix csv.js": [write("csv.js", "fixed")],
  };
  const it = await scene(t, steps, calling("codemode", { code: example("script-review") }));
  it.sandbox.write({ "csv.js": "old", "ini.js": "fine" });
  it.sandbox.commitAll();
  await it.pi({ args: [...APPROVED, ...CODE_MODE] }).prompt("Go.");

  assert.match(it.requests().at(-1).last, /Script completed.*"changed":\s*\[\s*"csv.js"\s*\].*ADVICE/s);
  assert.match(it.requests("Fix csv.js")[0].opening, /It drops quotes/);
  assert.equal(it.read("csv.js"), "fixed");
  assert.match(JSON.stringify(it.requests()[0].declarations.chalin_route), /resolves to.*changedFiles/);
});

test("every result fits its tool's schema, and a wrong request throws", async (t) => {
  const calls = [
    ["chalin_route", route("chain", step("worker", "work", { verify: ["true"] }), step("reviewer", "look"))],
    ["chalin_route", { ...route("single", step("scout", "look")), dryRun: true }],
    ["chalin_resume", {}],
    ["consult", { mode: "council" }],
    ["consult", {}],
  ];
  const code = `const outputs = [];
    for (const [name, args] of ${JSON.stringify(calls)}) outputs.push(await tools[name](args));
    const thrown = await tools.chalin_route(${JSON.stringify(route("single", step("nobody", "x")))}).catch(String);
    await tools.write({ path: "outputs.json", content: JSON.stringify({ outputs, thrown }) });`;
  const steps = { work: [write("a.txt", "x")], look: [{ text: "Verdict: approve" }] };
  const it = await scene(t, steps, calling("codemode", { code }));
  it.sandbox.write({ "../home/.pi/agent/bpx-consult.json": { maxConsultsPerTurn: 1 } });
  const listing = extension(
    it,
    `import { writeFileSync } from "node:fs";
    export default (pi) => pi.on("agent_end", () => writeFileSync("tools.json", JSON.stringify(pi.getAllTools())));`,
  );
  await it.pi({ args: [...APPROVED, ...CODE_MODE, ...listing] }).prompt("Go.");

  const { outputs, thrown } = JSON.parse(it.read("outputs.json"));
  for (const [at, [name]] of calls.entries()) {
    const parameters = JSON.parse(it.read("tools.json")).find((tool) => tool.name === name).outputSchema;
    assert.deepEqual(Object.keys(outputs[at]).sort(), parameters.required.toSorted());
    assert.deepEqual(validateToolArguments({ name, parameters }, { name, arguments: outputs[at] }), outputs[at]);
  }
  const [run, dryRun, resumed, council, capped] = outputs;
  assert.deepEqual(
    [run.status, run.verdict, dryRun.status, resumed.status],
    ["complete", "approve", "not-run", "not-run"],
  );
  assert.deepEqual(run.steps[0].checks, [{ command: "true", status: "passed" }]);
  assert.deepEqual([council.verdict, council.members[0].verdict, capped.hasAdvice], ["revise", "revise", false]);
  assert.match(thrown, /There is no agent "nobody"/);
});

test("without code mode no request has the schema or the data, and listeners hear of the run", async (t) => {
  const it = await scene(t, { work: [write("a.txt", "x")] });
  const failing = ["--extension", join(import.meta.dirname, "../fixtures/failing-listener.mjs")];
  const pi = it.pi({ args: [...APPROVED, ...failing, ...extension(it, example("events-extension"))] });
  assert.deepEqual((await pi.route(route("single", step("worker", "work")))).statuses, ["complete"]);
  assert.ok(pi.notices().includes("A run is complete. Changed: a.txt"));
  assert.match(JSON.stringify(pi.records) + pi.stderr, /No ear for step-started/);
  assert.doesNotMatch(JSON.stringify(it.requests().map((request) => request.body)), /costUsd|hasAdvice|not-run/);
});

test("a step cannot start a route through another extension's tool", async (t) => {
  const steps = { outer: [{ calls: [["forward", {}]] }] };
  const it = await scene(t, steps, calling("chalin_route", route("single", step("runner", "outer"))));
  it.sandbox.write({ "../home/.pi/chalin/agents/runner.md": "---\ntools: forward\n---\nRun it." });
  const forward = extension(
    it,
    `export default (pi) => pi.registerTool({
      name: "forward", label: "forward", description: "Routes", parameters: { type: "object", properties: {} },
      execute: async (_id, _args, _signal, _update, ctx) =>
        (await ctx.executeTool("chalin_route", ${JSON.stringify(route("single", step("scout", "inner")))})).result,
    });`,
  );
  const records = await it.pi({ args: [...APPROVED, ...forward] }).prompt("Go.");
  assert.equal(lastResult(records).details.run.status, "complete");
  assert.match(it.requests("outer")[1].last, /Only the primary agent can use chalin_route/);
  assert.deepEqual(it.requests("inner"), []);
});
