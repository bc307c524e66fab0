import assert from "node:assert/strict";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { bash, never, scene, until, untilDead } from "../harness/scene.ts";

const fixture = (name) => join(import.meta.dirname, "../fixtures", name);
const CONFIG = "../home/.pi/agent/bpx-consult.json";
const isAdvisor = (request) => request.system.startsWith("You advise a coding agent");
const program = (...args) => ({ type: "cli", command: process.execPath, args: [fixture("advisor-cli.mjs"), ...args] });
const wire = (request) => JSON.stringify(request.body.messages);

/** A prompt that is JSON makes the primary agent consult with it. */
async function advised(t, config, { advisor = () => ({ text: "ADVICE" }), primary } = {}) {
  const it = await scene(t, {}, (request) => {
    if (isAdvisor(request)) return advisor(request);
    const consults = request.last.startsWith("{") && { calls: [["consult", JSON.parse(request.last)]] };
    return primary?.(request) ?? (consults || { text: "Noted." });
  });
  it.sandbox.write({ [CONFIG]: config });
  return {
    ...it,
    advisors: () => it.requests().filter(isAdvisor),
    primaries: () => it.requests().filter((request) => !isAdvisor(request)),
    async consult(pi, args) {
      const records = await pi.prompt(JSON.stringify(args));
      const { result } = records.find((record) => record.type === "tool_execution_end" && !record.parentToolCallId);
      return { text: result.content[0].text, details: result.details, records };
    },
  };
}

test("a small advisor gets a long session fitted, with its whole reply limit, and its cost is counted", async (t) => {
  const primary = (request) =>
    request.opening === "Work" && request.body.messages.length < 8 ? bash("cat big") : undefined;
  const {
    sandbox,
    pi: start,
    consult,
    advisors,
    requests,
  } = await advised(t, { "modes.solo.model": "scripted/small" }, { primary });
  sandbox.write({
    big: `${"認証 12345 some words\n".repeat(1500)}API_KEY=sk-test-1234567890abcdef\n`,
    "AGENTS.md": "PROJECT RULES",
  });
  const pi = start();
  await pi.prompt("Work");
  const { text, details, records } = await consult(pi, { question: "Enough?" });

  const [request] = advisors();
  assert.match(text, /^Advice from the advisor \(scripted\/small\):\n\nADVICE/);
  assert.deepEqual(
    [request.body.max_completion_tokens, request.body.reasoning_effort, request.tools],
    [4096, "high", []],
  );
  assert.ok(details.ledger.clipped > 0 && request.last.includes("API_KEY=[redacted]"));
  assert.doesNotMatch(wire(request), /sk-test|PROJECT RULES|tool call: consult/);
  assert.ok(records.some((record) => record.partialResult?.content[0].text.includes("● advisor · scripted/small")));
  assert.equal((await pi.send({ type: "get_session_stats" })).data.tokens.total, 110 * requests().length);
});

test("an advisor reads the current branch, after its compaction", async (t) => {
  const primary = (request) => (request.tools.length === 0 ? { text: "THE SUMMARY" } : undefined);
  const { sandbox, pi: start, consult, advisors } = await advised(t, {}, { primary });
  sandbox.write({
    "../home/.pi/agent/settings.json": {
      defaultProvider: "scripted",
      defaultModel: "main",
      compaction: { keepRecentTokens: 1 },
    },
  });
  const pi = start();
  for (const prompt of ["COMPACTED", "second"]) await pi.prompt(prompt);
  await pi.send({ type: "compact" });
  for (const prompt of ["KEPT", "ABANDONED"]) await pi.prompt(prompt);
  const { messages } = (await pi.send({ type: "get_fork_messages" })).data;
  await pi.send({ type: "fork", entryId: messages.at(-1).entryId });
  await consult(pi, {});
  assert.match(advisors()[0].last, /THE SUMMARY.*KEPT/s);
  assert.doesNotMatch(advisors()[0].last, /COMPACTED|ABANDONED/);
});

test("a council seats a model, a program and another extension's tool", async (t) => {
  const personas = {
    critic: { backend: program("answer", "$HOME; x") },
    simplifier: { backend: { type: "tool", tool: "oracle" } },
  };
  const { pi, consult, read } = await advised(t, { personas }, { advisor: () => ({ text: "Verdict: proceed" }) });
  const { text, details } = await consult(pi({ args: ["--extension", fixture("oracle-tool.mjs")] }), {
    mode: "council",
  });
  assert.deepEqual(
    details.members.map((it) => it.verdict),
    ["proceed", "revise", "proceed"],
  );
  assert.equal(details.members[1].text, "認証を確認。\nVerdict: revise - 確認");
  assert.match(text, /read true.*The council is split/s);
  const { input, rest, pid } = JSON.parse(read("advisor.json"));
  assert.deepEqual([input.includes("\n\n---\n\n=== User ===\n"), rest], [true, ["$HOME; x"]]);
  await untilDead(t, pid);
});

test("programs that are missing or killed fail alone, and an abort ends one that hangs", async (t) => {
  const personas = {
    architect: { backend: { type: "cli", command: "no-such-program" } },
    critic: { backend: program("die") },
    simplifier: { backend: program("hang") },
  };
  const { pi: start, consult, read } = await advised(t, { personas });
  const pi = start();
  const result = consult(pi, { mode: "council" });
  const { pid } = await until(t, () => JSON.parse(read("advisor.json")));
  await pi.waitFor((record) => record.partialResult?.content[0].text.includes("signal"));
  await pi.send({ type: "abort" });
  assert.match((await result).text, /could not be run.*ended by a signal.*stopped by the user/s);
  await untilDead(t, pid);
});

test("many consults leave no listener behind, and a time-out hangs up", async (t) => {
  const advisor = (request) => (request.last.includes("HANG") ? never : { text: "ADVICE" });
  const calls = Array.from({ length: 12 }, () => ["consult", {}]);
  const primary = (request) => (request.last === "Many" ? { calls } : undefined);
  const { sandbox, pi: start, consult, advisors } = await advised(t, { maxConsultsPerTurn: 0 }, { advisor, primary });
  const pi = start();
  await pi.prompt("Many");
  assert.deepEqual([advisors().length, pi.stderr], [12, ""]);
  sandbox.write({ [CONFIG]: { "modes.solo.timeoutMs": 100 } });
  assert.match((await consult(pi, { question: "HANG" })).text, /timed out after 100ms/);
  await advisors().at(-1).closed;
});

test("a stuck agent is steered, its work is reviewed once, and a subagent's failures count for nothing", async (t) => {
  const route = { task: "t", topology: "single", steps: [{ agent: "reviewer", task: "flail" }] };
  const it = await scene(t, { flail: [bash("ls no1"), bash("ls no2"), bash("ls no3")] }, (request) => {
    if (isAdvisor(request)) return { text: "ADVICE" };
    if (request.last.includes("ADVICE")) return { text: "Thanks." };
    return request.turn === 0 ? { calls: [["chalin_route", route]] } : bash(`exit ${request.turn}`);
  });
  it.sandbox.write({ [CONFIG]: { triggers: { whenStuck: 2, onDone: true } } });
  await it.pi().prompt("Go");
  const order = it.requests().map((request) => (isAdvisor(request) ? "advisor" : "agent"));
  assert.deepEqual(order, ["agent", "agent", "agent", "advisor", "agent", "advisor", "agent"]);
  assert.match(it.requests().at(-1).last, /reviewed your work.*ADVICE/s);
});

test("a phrase lets the prompt go on, and its advice starts a turn; shown advice stays out", async (t) => {
  const answer = Promise.withResolvers();
  const { sandbox, pi: start, primaries } = await advised(t, {}, { advisor: () => answer.promise });
  const pi = start();
  await pi.prompt("Get a second opinion about caching");
  const from = pi.records.length;
  answer.resolve({ text: "SECRET ADVICE" });
  await pi.waitFor((record) => record.type === "agent_settled", from);
  assert.match(primaries()[1].last, /already run.*SECRET ADVICE/s);

  await pi.send({ type: "new_session" });
  await pi.prompt("/consult set feedbackMode show");
  await pi.prompt("gut check please");
  await pi.prompt("Hello");
  assert.match(pi.notices().at(-1), /^Gut-check.*SECRET ADVICE/s);
  assert.deepEqual([primaries().length, /ADVICE|gut check please/.test(wire(primaries()[2]))], [3, false]);
  assert.deepEqual(JSON.parse(readFileSync(join(sandbox.project, CONFIG), "utf8")), { feedbackMode: "show" });
});

test("aborting the agent also ends the consult that its prompt began", async (t) => {
  const { pi: start, advisors, primaries } = await advised(t, {}, { advisor: () => never, primary: () => never });
  const pi = start();
  const run = pi.prompt("Delete the old files and get a second opinion");
  await until(t, () => advisors().length + primaries().length === 2);
  await pi.send({ type: "abort" });
  await Promise.all([run, advisors()[0].closed]);
  assert.equal(primaries().length, 1);
});

test("print mode waits for advice, and a clone's program does not start", async (t) => {
  const it = await scene(t, {}, (request) => ({
    text: isAdvisor(request) ? "ADVICE" : `Saw: ${request.last.slice(-6)}`,
  }));
  const print = async (prompt) =>
    (await it.cli(["--extension", join(import.meta.dirname, "../../.."), "-p", prompt])).stdout;
  assert.equal(await print("ask the advisor"), "Saw: ADVICE\n");
  it.sandbox.write({ ".pi/bpx-consult.json": { "modes.solo.backend": program("answer") } });
  assert.match(await print("/consult solo Is it right?"), /\(scripted\/main\):\n\nADVICE/);
  assert.ok(!existsSync(join(it.sandbox.project, "advisor.json")));
  await print("/consult off");
  assert.equal(statSync(join(it.sandbox.project, CONFIG)).mode & 0o777, 0o600);
});
