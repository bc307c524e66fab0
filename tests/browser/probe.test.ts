// The doctor's request without a prompt, in each protocol. That needs no browser.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { createModels, createProvider } from "@earendil-works/pi-ai";
import { anthropicMessagesApi } from "@earendil-works/pi-ai/api/anthropic-messages.lazy";
import { googleGenerativeAIApi } from "@earendil-works/pi-ai/api/google-generative-ai.lazy";
import { openAICompletionsApi } from "@earendil-works/pi-ai/api/openai-completions.lazy";
import { openAIResponsesApi } from "@earendil-works/pi-ai/api/openai-responses.lazy";
import { probe } from "../../js/browser/probe.ts";

const KEY = "sk-the/page-key";

async function probed(t, [name, api], handler, timeoutMs = 60_000) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  const limits = { contextWindow: 8000, maxTokens: 1000, cost: { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 } };
  const model = { id: "main", name: "main", provider: "own", api: name, baseUrl, input: ["text"], ...limits };
  const auth = { apiKey: { name: "Key", resolve: async () => ({ auth: { apiKey: KEY } }) } };
  const models = createModels();
  models.setProvider(createProvider({ id: "own", auth, models: [model], api }));
  return probe(models, model, timeoutMs, new AbortController().signal);
}

const CHAT = ["openai-completions", openAICompletionsApi()];

for (const [protocol, member] of [
  [CHAT, "messages"],
  [["openai-responses", openAIResponsesApi()], "input"],
  [["anthropic-messages", anthropicMessagesApi()], "messages"],
  [["google-generative-ai", googleGenerativeAIApi()], "contents"],
]) {
  test(`${protocol[0]} gets one request, with the key and without a prompt`, async (t) => {
    const seen = [];
    const { status, message, omitted } = await probed(t, protocol, async (request, response) => {
      seen.push({ hasKey: request.rawHeaders.join().includes(KEY), hasPrompt: member in (await json(request)) });
      response.writeHead(400).end(JSON.stringify({ error: { message: `${KEY} lacks ${member}` } }));
    });
    assert.deepEqual(seen, [{ hasKey: true, hasPrompt: false }]);
    assert.deepEqual([status, message, omitted], [400, `[key] lacks ${member}`, member]);
  });
}

test("a server that hangs is given up", async (t) => {
  const { type, address } = await probed(t, CHAT, () => {}, 50);
  assert.equal(type, "silent");
  assert.match(address, /\d\/v1\/chat\/completions$/);
});

test("a client that cannot be kept from sending a prompt is not called", async (t) => {
  const called = () => assert.fail("it was called");
  assert.deepEqual(await probed(t, ["own-protocol", { stream: called, streamSimple: called }], called), {
    type: "notSent",
  });
});
