import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { CHECKOUT } from "../../../scripts/harness/sandbox.ts";
import { example } from "../../repo/pages.ts";
import { route, scene, step } from "../harness/scene.ts";

const FORCER = ["--extension", join(import.meta.dirname, "../fixtures/prompt-forcer.mjs")];
const AGENT = "../home/.pi/agent";
const BASE = "You are the new base.\n  Keep this space. ";
const count = (text, part) => text.split(part).length - 1;

/** Pi lists a tool that comes back after those that stayed, so the order of lines is left out. */
const setup = ({ system, tools, body }) => [
  system.split("\n").sort(),
  tools.toSorted(),
  body.model,
  body.reasoning_effort,
];

async function staged(t) {
  const it = await scene(t);
  it.sandbox.write({
    "AGENTS.md": "AGENTS MARKER",
    [`${AGENT}/APPEND_SYSTEM.md`]: "APPENDED",
    [`${AGENT}/skills/tidy/SKILL.md`]: "---\nname: tidy\ndescription: Tidies\n---\nTidy.",
    [`${AGENT}/modes/base.json`]: { schemaVersion: 1, key: "base", systemPrompt: BASE },
    [`${AGENT}/modes/final.json`]: { key: "final", promptStrategy: "replace_final", systemPrompt: " FINAL\n" },
    [`${AGENT}/modes/more.json`]: { key: "more", promptStrategy: "append", systemPrompt: "MODE MARKER" },
    [`${AGENT}/agents/reader.md`]:
      "---\nmodel: scripted/other\nthinking: xhigh\ntools: read, chalin_route\n---\nPROFILE MARKER",
  });
  return {
    ...it,
    /** The request that the last of these prompts and commands causes. */
    async sent(pi, ...prompts) {
      for (const prompt of [...prompts, "Hello"]) await pi.prompt(prompt);
      return it.requests().at(-1);
    },
  };
}

test("a replaced base is what --system-prompt sends, from the start or mid-session, on every turn", async (t) => {
  const { pi, sent } = await staged(t);
  const expected = (await sent(pi({ args: ["--system-prompt", BASE] }))).system;
  assert.match(expected, /^You are the new base.*APPENDED.*AGENTS MARKER.*tidy.*<cwd>/s);
  const fromStart = pi({ env: { PI_MODE: "base" } });
  assert.deepEqual([(await sent(fromStart)).system, (await sent(fromStart)).system], [expected, expected]);

  const later = pi();
  const own = (await sent(later)).system;
  assert.equal((await sent(later, "/mode base")).system, expected);
  assert.equal((await sent(later, "/mode final")).system, " FINAL\n");
  assert.equal((await sent(later, "/mode off")).system, own);
});

test("the preview is what goes on the wire, and no card ever does", async (t) => {
  const { pi: start, sent, sandbox } = await staged(t);
  sandbox.write({ [`${AGENT}/SYSTEM.md`]: "OWN BASE" });
  const pi = start();
  assert.match((await sent(pi)).system, /^OWN BASE/);
  await pi.prompt("/agent reader");
  await pi.prompt("/mode-status");
  for (const key of ["more", "base", "final", "off"]) {
    await pi.prompt(`/mode-preview ${key}`);
    const preview = pi.notices().at(-1);
    const { system, body } = await sent(pi, `/mode ${key}`);
    const previewed = preview.slice(preview.indexOf("\n") + 1, preview.lastIndexOf("\n\nAbout "));
    // Pi keeps sections in the order in which they first came.
    if (key === "more") assert.deepEqual(previewed.split("\n\n").sort(), system.split("\n\n").sort());
    else assert.equal(previewed, system);
    assert.equal(body.messages.filter((it) => ["system", "developer"].includes(it.role)).length, 1);
    assert.doesNotMatch(JSON.stringify(body), /available ·|before other extensions/);
  }
});

test("the mode applies before and after an extension that forces the prompt", async (t) => {
  const { pi: start, sent } = await staged(t);
  const orders = [{ args: FORCER }, { extension: "", args: ["--extension", CHECKOUT, ...FORCER] }];
  for (const order of orders) {
    const appending = (await sent(start({ ...order, env: { FORCE: "append", PI_MODE: "base" } }))).system;
    assert.ok(appending.startsWith(BASE) && !appending.includes("<rules>"));
    assert.deepEqual(
      ["THEIRS", "<chalin>", BASE].map((part) => count(appending, part)),
      [1, 1, 1],
    );

    const replacing = start({ ...order, env: { FORCE: "replace", PI_MODE: "base" } });
    assert.match((await sent(replacing)).system, /^THEIRS\n\n<mode>\nYou are the new base/);
    assert.match(replacing.notices().join(), /Another extension has replaced the system prompt/);
    assert.equal((await sent(replacing, "/mode final")).system, " FINAL\n");
  }
  const edited = (await sent(start({ ...orders[1], env: { FORCE: "edit", PI_MODE: "base" } }))).system;
  assert.ok(edited.startsWith(BASE) && edited.includes("<cwd>THEIRS") && !edited.includes("<rules>"));
  assert.match(
    (await sent(start({ ...orders[1], env: { FORCE: "section", PI_MODE: "more" } }))).system,
    /MODE MARKER.*THEIRS/s,
  );
});

test("mode and profile are sent once each after a foreign turn, compaction, a reload and a resume", async (t) => {
  const { pi: start, sent, sandbox, requests } = await staged(t);
  sandbox.write({
    [`${AGENT}/settings.json`]: {
      defaultProvider: "scripted",
      defaultModel: "main",
      compaction: { keepRecentTokens: 1 },
    },
  });
  const pi = start({ args: FORCER });
  const first = await sent(pi, "Before", "/mode more", "/agent reader");
  assert.deepEqual(
    ["MODE MARKER", "PROFILE MARKER"].map((part) => count(JSON.stringify(first.body), part)),
    [1, 1],
  );
  assert.deepEqual(
    [first.body.model, first.body.reasoning_effort, first.tools],
    ["other", "high", ["read", "chalin_route"]],
  );
  const assertSame = ({ system, tools, body }) =>
    assert.deepEqual([system, tools, body.model], [first.system, first.tools, "other"]);

  const from = pi.records.length;
  await pi.prompt("/nudge");
  await pi.waitFor((record) => record.type === "agent_settled", from);
  assertSame(requests().at(-1));
  await pi.send({ type: "compact" });
  assertSame(await sent(pi));
  assertSame(await sent(pi, "/again"));
  await pi.close();

  const resumed = start({ args: ["--continue"] });
  assertSame(await sent(resumed));
  const footer = resumed.records.filter((record) => record.method === "setStatus").map((record) => record.statusText);
  assert.deepEqual(footer, ["mode: more", "agent: reader"]);
  assert.deepEqual(setup(await sent(resumed, "/agent reset", "/mode off")), setup(requests()[0]));
});

test("moving through the tree and forking give each branch's own selection", async (t) => {
  const { pi: start, sent } = await staged(t);
  const pi = start({ args: FORCER });
  const plain = setup(await sent(pi));
  await pi.prompt("Plain");
  const chosen = setup(await sent(pi, "/mode more", "/agent reader"));
  const [, before, after] = (await pi.send({ type: "get_fork_messages" })).data.messages.map((it) => it.entryId);
  assert.deepEqual(setup(await sent(pi, `/go ${before}`)), plain);
  assert.deepEqual(setup(await sent(pi, `/go ${after}`)), chosen);
  await pi.send({ type: "fork", entryId: after });
  assert.deepEqual(setup(await sent(pi)), chosen);
});

test("a reset outlasts quitting at once, and leftover tools never override --tools", async (t) => {
  const { pi: start, sent } = await staged(t);
  const first = start();
  const { tools } = await sent(first);
  await sent(first, "/agent reader");
  await first.prompt("/agent reset");
  await first.close();
  const second = start({ args: ["--continue"] });
  assert.deepEqual((await sent(second)).tools.toSorted(), tools.toSorted());
  await sent(second, "/agent reader", "/agent clear");
  await second.close();
  assert.deepEqual((await sent(start({ args: ["--continue", "--tools", "read,bash"] }))).tools, ["read", "bash"]);
});

test("a profile waits for the end of the run", async (t) => {
  const reply = Promise.withResolvers();
  const {
    sandbox,
    pi: start,
    requests,
  } = await scene(t, {}, (request) => (request.turn === 0 ? reply.promise : { text: "Done." }));
  sandbox.write({ [`${AGENT}/agents/other.md`]: "---\nmodel: scripted/other\n---\nOther." });
  const pi = start();
  const run = pi.prompt("Work");
  await pi.waitFor((record) => record.type === "agent_start");
  const switched = pi.prompt("/agent other");
  await pi.waitFor((record) => /when the agent has finished/.test(record.message));
  reply.resolve({ calls: [["bash", { command: "true" }]] });
  await Promise.all([run, switched]);
  assert.deepEqual(
    [requests().map((it) => it.body.model), (await pi.send({ type: "get_state" })).data.model.id],
    [["main", "main"], "other"],
  );
});

test("a profile that cannot write is asked before it routes to a writer, whatever the threshold", async (t) => {
  const { pi: start, sandbox } = await staged(t);
  sandbox.write({ "../home/.pi/chalin/config.json": { safety: { approvalRiskThreshold: "none" } } });
  const asked = [];
  const pi = start({ answer: (title) => void asked.push(title) });
  await pi.prompt("/agent reader");
  assert.deepEqual((await pi.route(route("single", step("scout", "look")))).statuses, ["complete"]);
  assert.equal((await pi.route(route("single", step("worker", "change")))).details.approval.action, "decline");
  assert.match(asked.join(), /^Run this route.*bash, edit, write, which the primary agent does not have/s);
});

test("the examples in the manual are valid modes", async (t) => {
  const { pi: start, sandbox } = await scene(t);
  const examples = [example("append-mode"), example("replace-base-mode"), example("replace-final-mode")];
  sandbox.write(Object.fromEntries(examples.map((text, at) => [`${AGENT}/modes/${at}.json`, text])));
  const pi = start();
  await pi.prompt("/mode-status");
  assert.match(pi.notices()[0], /6 available · 0 problems.*\(append, global\)/s);
  assert.equal(new Set(examples.map((text) => JSON.parse(text).promptStrategy)).size, 3);
});
