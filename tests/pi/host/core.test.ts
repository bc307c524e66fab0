// The portable core's public functions, and what a host gets for the ports that it gives.
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { REQUIRED_PORTS } from "../../../js/core/host.ts";
import * as core from "../../../js/core/index.ts";
import { databasePorts } from "../../../js/pi/database.ts";
import { filePorts } from "../../../js/pi/files.ts";
import { openPages } from "../../../js/pi/pages.ts";
import { systemPorts } from "../../../js/pi/system.ts";
import { CHECKOUT, Sandbox } from "../../../scripts/harness/sandbox.ts";

const { checkPlan, composePrompt, createChalin, fitConversation, load, parseAgent, rankRecords } = core;

test("the entry exports what is promised, and the docs name every port", () => {
  const promised = "PortError checkPlan composePrompt createChalin fitConversation load parseAgent rankRecords";
  assert.equal(Object.keys(core).join(" "), promised);
  const read = (file) => readFileSync(join(CHECKOUT, file), "utf8");
  const [required, optional] = read("docs/reference/embedding.md").split("### Required")[1].split("### Optional");
  for (const [, port, mark] of read("js/core/host.ts").matchAll(/^ {2}"(.+?)"(\??):/gm)) {
    assert.ok((mark ? optional : required).includes(`\`${port}\``), port);
    assert.equal(REQUIRED_PORTS.includes(port), !mark, port);
  }
});

test("a long conversation keeps its opening and its newest turns, each call with its result", async () => {
  const turn = (id) => [
    { role: "assistant", content: [{ type: "toolCall", id, name: "read", arguments: {} }], signature: id },
    { role: "toolResult", toolCallId: id, content: [{ type: "text", text: "some words ".repeat(100) }] },
  ];
  const messages = [
    { role: "user", content: "The task" },
    ...Array.from({ length: 50 }, (_, n) => turn(`${n}`)).flat(),
  ];
  const fitted = await fitConversation(messages, 2000);
  assert.ok(fitted.tokens <= 2000 && fitted.dropped > 0);
  assert.match(JSON.stringify(fitted.messages[0]), /The task.*left out/);
  assert.deepEqual(fitted.messages.slice(1), messages.slice(1 + fitted.dropped));
  assert.equal(fitted.messages[1].role, "assistant");
  assert.equal((await fitConversation(messages, 2 ** 32 - 1)).dropped, 0);
  assert.equal((await fitConversation(messages, Infinity)).dropped, 0);
  assert.deepEqual(await fitConversation(messages, 2000.5), fitted);
});

test("a prompt is its base, then its mode, then its profile", async () => {
  const profile = await parseAgent("poet.md", "---\ndescription: Rhymes\n---\nRhyme.");
  const composed = (strategy) => composePrompt({ base: "Base", mode: { strategy, text: "Mode" }, profile });
  assert.match(
    await composed("append"),
    /^Base\n\n<mode>\nMode\n<\/mode>\n\n<profile>\n.*poet.*Rhyme\.\s<\/profile>$/s,
  );
  assert.match(await composed("replace_base"), /^Mode\n\n<profile>/);
  assert.equal(await composed("replace_final"), "Mode");
});

test("a plan becomes a graph", async () => {
  const look = { agent: "scout", task: "Look" };
  const { steps } = await checkPlan({ task: "Goal", topology: "chain", steps: [look, { ...look, id: "again" }] });
  assert.deepEqual(steps, [
    { id: "step-1", ...look, after: [] },
    { id: "again", ...look, after: ["step-1"] },
  ]);
});

test("an agent file from Windows and another tool is read", async () => {
  const agent = await parseAgent(
    "C:\\agents\\finder.md",
    "\ufeff---\r\ntools: Read, Glob\r\nmodel: a/b\r\n---\r\nFind.",
  );
  assert.deepEqual([agent.name, agent.tools, agent.models, agent.body], ["finder", ["read", "find"], ["a/b"], "Find."]);
});

test("records are ranked by their words, and come back as they were given", async () => {
  const contents = ["Releases are cut on Fridays", "The tests need a database", "Run the database migrations first"];
  const records = contents.map((content, id) => ({ id, content }));
  const ranked = await rankRecords('migrating a "database', records);
  assert.deepEqual(
    ranked.map(({ record }) => records.indexOf(record)),
    [2, 1],
  );
  assert.ok(ranked.every(({ score }) => score > 0 && score <= 1));
  assert.equal((await rankRecords("database", records, 1)).length, 1);
  assert.deepEqual([await rankRecords("", records), await rankRecords("a", [])], [[], []]);
});

test("bad input is an error that says what is wrong", async () => {
  const loop = { agent: "scout", task: "Look", id: "a", after: ["a"] };
  const user = { role: "user", content: "Hello there" };
  for (const [attempt, message] of [
    [() => fitConversation([], 100), /must begin with a user's message/],
    [() => fitConversation([{ role: "assistant", content: [] }], 100), /must begin with a user's message/],
    [() => fitConversation([user, { role: "system", content: "" }], 100), /Message 2 is not valid/],
    [() => fitConversation([null], 100), /Message 1 is not valid/],
    [() => fitConversation([user], 0), /fits 0 tokens/],
    [() => fitConversation([user], -1), /input is not valid/],
    [() => composePrompt({}), /missing field `base`/],
    [() => checkPlan(undefined), /input is not valid/],
    [() => checkPlan({ task: "Goal", topology: "dag", steps: [loop] }), /cycle: a → a/],
    [() => parseAgent("a.md", "---\nname: a\n"), /a\.md cannot be used, because .* no closing/],
    [() => rankRecords("a", [{}]), /each with a string as its `content`/],
    [() => rankRecords("a", [], 101), /the most is 100/],
    [() => createChalin({ "files.stat": () => [] }), /lacks ports that Chalin needs: session\.facts, files\.list/],
    [() => load(new Uint8Array(3)), /could not load its module/],
  ]) {
    await assert.rejects(attempt, message);
  }
  assert.equal(await composePrompt({ base: "Still working" }), "Still working");
});

const WRITER = { task: "Goal", topology: "single", steps: [{ agent: "worker", task: "Write" }] };
const APPROVING = { flags: { "chalin-approve": "medium" } };

/** The required ports on real files, with a model that writes a.txt and then is done. */
async function embed(t, facts = {}, more = {}) {
  const sandbox = new Sandbox();
  const folders = { cwd: sandbox.project, home: sandbox.home, agentDir: sandbox.home, tempDir: sandbox.root };
  const limits = { contextWindow: 32_000, maxTokens: 4000, thinkingLevels: [], leastThinkingTokens: 0 };
  const model = { provider: "own", id: "model", name: "Model", ...limits, inputPrice: 0, prices: [] };
  const write = { type: "toolCall", id: "1", name: "write", arguments: { path: "a.txt", content: "a" } };
  const shown = [];
  const chalin = await createChalin({
    ...Object.fromEntries(REQUIRED_PORTS.map((name) => [name, filePorts[name]])),
    "session.facts": () => ({ ...folders, process: { machine: "", pid: 1 }, hasUi: false, flags: {}, ...facts }),
    "models.list": () => ({ available: [model], current: model, thinking: "off" }),
    "models.complete": ({ messages }) => {
      const [block, stopReason] = messages.length > 1 ? [{ type: "text", text: "Done." }, "stop"] : [write, "toolUse"];
      return { message: { role: "assistant", content: [block], stopReason }, transient: false, overflow: false };
    },
    "tools.list": () => ({ available: [{ name: "write", description: "", parameters: {} }], inactive: [] }),
    "tools.run": ({ arguments: { path, content } }) => {
      writeFileSync(resolve(sandbox.project, path), content);
      return { content: [{ type: "text", text: "Written." }], isError: false, exitCode: null };
    },
    "ui.show": ({ text }) => void shown.push(text),
    ...more,
  });
  t.after(async () => {
    await chalin.close();
    sandbox.remove();
  });
  return { chalin, shown, sandbox, hasWritten: () => existsSync(join(sandbox.project, "a.txt")) };
}

test("a bare host is offered only the tools that can work, and no writer runs unapproved", async (t) => {
  const { chalin, shown, hasWritten } = await embed(t);
  const { systemPrompt, tools, notes } = await chalin.preparePrompt("Base", "Hello there, what do you know?");
  assert.match(systemPrompt, /^Base\n\n<chalin>\n/);
  assert.deepEqual(
    [tools.map((tool) => tool.name), notes, shown],
    [["chalin_route", "chalin_resume", "chalin_artifact_resume", "chalin_interview"], [], []],
  );
  assert.match((await chalin.callTool("chalin_route", WRITER)).text, /needs approval/);
  assert.equal(hasWritten(), false);
  await chalin.close();
  await assert.rejects(chalin.callTool("chalin_route", WRITER), /has been closed/);
});

test("a run in the background reports through session.post, and without it runs within its call", async (t) => {
  const reader = { ...WRITER, steps: [{ agent: "scout", task: "Look" }], background: true };
  const posted = Promise.withResolvers();
  const [posting, bare] = [await embed(t, {}, { "session.post": ({ text }) => posted.resolve(text) }), await embed(t)];
  assert.doesNotMatch((await posting.chalin.callTool("chalin_route", reader)).text, /Done\./);
  assert.match(await posted.promise, /Done\./);
  assert.match((await bare.chalin.callTool("chalin_route", reader)).text, /Done\./);
});

test("with processes and the other file ports, a run can be undone", async (t) => {
  const ports = { ...filePorts, "process.run": systemPorts["process.run"] };
  const { chalin, sandbox, hasWritten } = await embed(t, APPROVING, ports);
  sandbox.commitAll();
  await chalin.callTool("chalin_route", WRITER);
  assert.equal(hasWritten(), true);
  await chalin.runCommand("chalin", "undo");
  assert.equal(hasWritten(), false);
});

test("with the database's ports there is memory, and with the messages there are advisors", async (t) => {
  const messages = [{ role: "user", content: "Is this wise?", isCut: false }];
  const { chalin } = await embed(t, {}, { ...databasePorts, pages: openPages(), "session.messages": () => messages });
  const { tools } = await chalin.preparePrompt("", "Hello");
  assert.ok(["chalin_memory_write", "consult"].every((name) => tools.some((tool) => tool.name === name)));
  const content = "The invoice importer needs the staging database to be migrated first.";
  const written = await chalin.callTool("chalin_memory_write", { category: "workflow", content });
  await chalin.runCommand("chalin", `memory approve ${written.text.match(/memory-\w+/)[0]}`);
  assert.match((await chalin.callTool("chalin_memory_search", { query: "invoice importer" })).text, /staging/);
});
