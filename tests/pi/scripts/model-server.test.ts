// The scripted server's protocols, against bare Pi and against Pi's own adapters.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { isContextOverflow, isRetryableAssistantError } from "@earendil-works/pi-ai";
import { streamSimple } from "@earendil-works/pi-ai/compat";
import { startModelServer, uncachedTokens } from "../../../scripts/harness/model-server.ts";
import { builtInModel, modelsOf, PROVIDERS } from "../../../scripts/harness/models/catalog.ts";
import { scene } from "../harness/scene.ts";

const PICTURE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const LONG = "Some words of a long text. ".repeat(300);
const READ = { calls: [["read", { path: "a.txt" }]] };
const TOOLS = [{ name: "read", description: "Reads.", parameters: { type: "object", properties: {} } }];
const WIRES = [...Object.keys(PROVIDERS).map((provider) => [provider, "auto"]), ["openai-codex", "sse"]];

const user = (content) => ({ role: "user", content, timestamp: 0 });
const resultFor = (reply) => ({
  role: "toolResult",
  toolCallId: reply.content.at(-1).id,
  toolName: "read",
  content: [{ type: "text", text: LONG }],
  timestamp: 0,
});

/** `ask` sends one request through Pi's adapter, which the server answers with `reply`. */
async function adapter(t, provider, { id, window, ...defaults } = {}) {
  const known = await builtInModel(provider, id);
  let next = {};
  const server = await startModelServer(() => next, window ? { [known.id]: window } : {});
  t.after(() => server.close());
  const { path, apiKey } = PROVIDERS[provider];
  const ask = (reply, messages = [user("Hello")], { systemPrompt = LONG, model, ...options } = {}) => {
    next = reply;
    return streamSimple(
      { ...known, baseUrl: new URL(path, server.url).href, ...model },
      { systemPrompt, tools: TOOLS, messages },
      { apiKey, reasoning: "high", maxRetries: 0, ...defaults, ...options },
    ).result();
  };
  /** A conversation in which a call has been made and answered. */
  const afterCall = async (options) => {
    const reply = await ask(READ, [user("Hello")], options);
    return [user("Hello"), reply, resultFor(reply)];
  };
  return { server, ask, afterCall };
}

for (const [provider, transport] of WIRES) {
  const name = transport === "sse" ? `${provider} without its socket` : provider;

  test(`${name}: bare Pi works, reads its history from the cache, and counts what was billed`, async (t) => {
    const replies = [{ text: "I look.", calls: [...READ.calls, ["read", { path: "a.png" }]] }, READ];
    const script = (request) => replies[request.turn] ?? { text: "Done.", outputTokens: 700 };
    const { sandbox, server, pi, requests } = await scene(t, {}, script, { provider });
    sandbox.write({ "a.txt": LONG, "a.png": Buffer.from(PICTURE, "base64") });
    sandbox.configurePi({ transport });
    if (provider === "openai-codex") sandbox.signInToCodex();
    const session = pi({ extension: null, args: ["--thinking", "high"] });
    await session.prompt("Look");

    const [first, second, third] = requests();
    assert.deepEqual(
      requests().map(({ opening, turn, effort, images }) => [opening, turn, effort, images.length]),
      [0, 1, 2].map((turn) => ["Look", turn, "high", Math.min(turn, 1)]),
    );
    assert.ok(first.system.includes(sandbox.project) && first.tools.includes("bash") && first.replyLimit > 0);
    assert.deepEqual([third.last, third.usage.output], [LONG, 700]);
    assert.match(third.messages.find((message) => message.role === "assistant").thinking, /know what to do/);
    assert.equal(third.usage.cacheRead, second.usage.cacheRead + uncachedTokens(second));
    const hasSocket = provider === "openai-codex" && transport === "auto";
    assert.deepEqual(
      [Boolean(third.isContinued), server.sockets().opened, first.headers["content-encoding"]],
      [hasSocket || provider === "anthropic", hasSocket ? 1 : 0, transport === "sse" ? "zstd" : undefined],
    );

    await session.send({ type: "set_thinking_level", level: "low" });
    await session.prompt("Again");
    assert.equal(requests().at(-1).effort, "low");
    // Another Pi sends the whole history, with the signatures that the first one was given.
    const { tokens } = (await session.send({ type: "get_session_stats" })).data;
    for (const field of ["input", "output", "cacheRead", "cacheWrite"]) {
      const billed = requests().reduce((sum, request) => sum + request.usage[field], 0);
      assert.equal(tokens[field], billed, field);
    }
    await session.close();
    await pi({ extension: null, args: ["--continue"] }).prompt("Once more");
    assert.deepEqual([requests().at(-1).opening, requests().filter((it) => it.droppedThinking)], ["Look", []]);
  });

  test(`${name}: faults come as Pi's adapter knows them`, async (t) => {
    const { ask, server } = await adapter(t, provider, { transport, window: 5_000 });
    const failure = async (reply) => {
      const message = await ask(reply);
      assert.equal(message.stopReason, "error", JSON.stringify(reply));
      return message;
    };
    assert.ok(isRetryableAssistantError(await failure({ fault: "overloaded" })));
    assert.ok(!isRetryableAssistantError(await failure({ fault: "noCredit" })));
    assert.match((await failure({ fault: "rateLimit" })).errorMessage, /429|limit/);
    assert.match((await failure({ fault: "usageLimit" })).errorMessage, /limit|quota/);
    assert.match((await failure({ fault: "badImage" })).errorMessage, /image/);
    assert.match((await failure({ status: 401, text: "Wrong key." })).errorMessage, /Wrong key/);
    assert.ok(isRetryableAssistantError(await failure({ text: "Half", breaks: "destroyed" })));
    await failure({ text: "Half", breaks: "ended" });

    const outcome = async (reply, options) => {
      const { stopReason, content } = await ask(reply, undefined, options);
      return [stopReason, ...content.map((block) => block.type)];
    };
    assert.deepEqual(await outcome({ text: "Late", keepAliveMs: 1 }), ["stop", "thinking", "text"]);
    const halfCall = provider === "google" ? [] : ["toolCall"];
    assert.deepEqual(await outcome({ ...READ, finish: "length" }), ["length", "thinking", ...halfCall]);
    assert.deepEqual(await outcome({ finish: "length" }), ["length", "thinking"]);
    const pondered = { text: "Advice", reasoningTokens: 2_000 };
    assert.deepEqual(await outcome(pondered, { maxTokens: 1_024 }), ["length", "thinking"]);
    assert.deepEqual(await outcome(pondered, { maxTokens: 4_096 }), ["stop", "thinking", "text"]);

    assert.ok(isContextOverflow(await ask(READ, [user(LONG.repeat(2))])));
    await ask(READ, undefined, { reasoning: "low", model: { thinkingLevelMap: { low: "minimal" } } });
    assert.equal(server.rejected.length, 2);
    assert.match(server.rejected[1], /minimal/i);
    await ask(READ, [user("Hello"), resultFor({ content: [{ id: "unknown" }] })]);
    assert.match(server.rejected[2], /answers no tool call/);
  });
}

test("thinking that lost its history is dropped at Anthropic, and refused at a gateway", async (t) => {
  for (const provider of ["anthropic", "vercel-ai-gateway"]) {
    const { ask, afterCall, server } = await adapter(t, provider);
    const [opening, reply, result] = await afterCall();
    const outcome = async (...request) => {
      const { errorMessage } = await ask(READ, ...request);
      return errorMessage?.match(/^400 .*Invalid `signature`/) ? "refused" : server.requests.at(-1).droppedThinking;
    };
    const stale = provider === "anthropic" ? 1 : "refused";
    assert.equal(await outcome([opening, reply, result]), 0);
    assert.equal(await outcome([opening, reply, result], { systemPrompt: "Another" }), stale);
    assert.equal(await outcome([user("Another"), reply, result]), stale);
    const [thinking, call] = reply.content;
    assert.equal(await outcome([user("Another"), { ...reply, content: [call] }, result]), 0);
    const edited = { ...reply, content: [{ ...thinking, thinking: "[redacted]" }, call] };
    assert.equal(await outcome([opening, edited, result]), "refused");
  }
});

test("Anthropic takes tools and instructions in the middle of a conversation, and keeps its cache", async (t) => {
  const { ask, afterCall, server } = await adapter(t, "anthropic");
  const update = {
    role: "system",
    content: "New rule.",
    toolsAdded: [{ ...TOOLS[0], name: "ls" }],
    toolsRemoved: TOOLS,
  };
  await ask(READ, [...(await afterCall()), update]);
  const [first, { system, tools, last, usage, droppedThinking }] = server.requests;
  assert.match(system, /New rule/);
  assert.deepEqual([tools, last, droppedThinking, usage.cacheRead], [["ls"], LONG, 0, uncachedTokens(first)]);
});

test("a change of budget_tokens misses the cached messages, but not the system prompt", async (t) => {
  const { id } = (await modelsOf("anthropic")).find((model) => !model.compat?.forceAdaptiveThinking);
  const { ask, afterCall, server } = await adapter(t, "anthropic", { id });
  const messages = await afterCall();
  for (const high of [2_000, 2_000, 3_000]) await ask(READ, messages, { thinkingBudgets: { high } });
  const [same, changed] = server.requests.slice(-2);
  assert.deepEqual([uncachedTokens(same), changed.thinkingBudget], [0, 3_000]);
  assert.ok(changed.usage.cacheRead > 2_000 && changed.usage.cacheWrite > 2_000);
});

test("Responses wants a call's reasoning back unaltered but for its summary, and caches by key", async (t) => {
  const { ask, afterCall, server } = await adapter(t, "openai", { sessionId: "one" });
  const [opening, reply, result] = await afterCall();
  const [thinking, call] = reply.content;
  const changed = (fields) => {
    const thinkingSignature = JSON.stringify({ ...JSON.parse(thinking.thinkingSignature), ...fields });
    return [opening, { ...reply, content: [{ ...thinking, thinkingSignature }, call] }, result];
  };
  assert.ok((await ask(READ, changed({ summary: [] }))).usage.cacheRead > 0);
  assert.equal((await ask(READ, changed({}), { sessionId: "two" })).usage.cacheRead, 0);
  assert.deepEqual(server.rejected, []);
  assert.match((await ask(READ, changed({ encrypted_content: "[redacted]" }))).errorMessage, /could not be verified/);
  const unpaired = await ask(READ, [opening, { ...reply, content: [call] }, result]);
  assert.match(unpaired.errorMessage, /400.*without its required 'reasoning' item/);
});

test("Gemini wants the signature of each call since the user last spoke", async (t) => {
  const { ask, afterCall } = await adapter(t, "google");
  const [opening, reply, result] = await afterCall();
  const signed = (thoughtSignature) => [
    opening,
    { ...reply, content: [{ ...reply.content.at(-1), thoughtSignature }] },
    result,
  ];
  assert.match((await ask(READ, signed(undefined))).errorMessage, /missing a thought_signature/);
  assert.match((await ask(READ, signed("AAAA"))).errorMessage, /Corrupted thought signature/);
  assert.equal((await ask(READ, [...signed(undefined), user("Go on")])).stopReason, "toolUse");
});

test("a sandbox's Node connects only to a host that is plainly loopback", async (t) => {
  const { sandbox, server } = await scene(t);
  // Either name leads to this test's own server, so nothing leaves the machine if the refusal fails.
  const program = `
    const lookup = (_name, _options, answer) => answer(null, [{ address: "127.0.0.1", family: 4 }]);
    const options = { host: process.argv[1], port: ${new URL(server.url).port}, method: "OPTIONS", lookup };
    http.request(options, (response) => console.log(response.resume().statusCode))
      .on("error", (error) => console.log(error.message))
      .end();`;
  const reach = async (host) =>
    (await promisify(execFile)(process.execPath, ["-e", program, host], { env: sandbox.env })).stdout.trim();
  assert.deepEqual(
    [await reach("localhost"), await reach("provider.test")],
    ["204", "The sandbox refuses to connect to provider.test."],
  );
});
