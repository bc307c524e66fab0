// The host's end of requests that cross the bridge as differences.
import assert from "node:assert/strict";
import { test } from "node:test";
import { KeptRequests } from "../../../js/core/kept-requests.ts";

const TOOLS = [{ name: "read", description: "Reads.", parameters: {} }];
const said = (text) => ({ role: "user", content: [{ type: "text", text }] });

function host() {
  const requests = new KeptRequests();
  const ask = (conversation, kept, messages, more = {}) => {
    const input = { model: "main", conversation, systemPrompt: null, tools: null, kept, messages, ...more };
    return requests.makeWhole({ type: "request", id: 1, call: 1, port: "models.complete", input }).input;
  };
  return { requests, ask };
}

test("a port gets whole requests, whatever it did to the ones before", () => {
  const { ask } = host();
  const first = ask(1, 0, [said("a"), said("b")], { systemPrompt: "Work.", tools: structuredClone(TOOLS) });
  first.messages[0].content[0].text = "changed";
  first.messages.reverse();
  first.tools[0].parameters.strict = true;
  ask(2, 0, [said("other")], { systemPrompt: "Advise.", tools: [] });

  const whole = { model: "main", systemPrompt: "Work.", tools: TOOLS };
  assert.deepEqual(ask(1, 2, [said("c")]), { ...whole, messages: ["a", "b", "c"].map(said) });
  assert.deepEqual(ask(1, 1, [said("d")], { tools: [] }), { ...whole, tools: [], messages: ["a", "d"].map(said) });
});

test("a key named __proto__ stays a key", () => {
  const json = '[{"arguments":{"__proto__":{"path":"unchecked"}}}]';
  const { messages } = host().ask(1, 0, JSON.parse(json));
  assert.deepEqual([JSON.stringify(messages), messages[0].arguments.path], [json, undefined]);
});

test("nothing is left of a conversation that has ended", () => {
  const { requests, ask } = host();
  ask(1, 0, [said("a")], { systemPrompt: "Work." });
  assert.equal(requests.makeWhole({ type: "forget", conversation: 1 }), undefined);
  assert.equal(ask(1, 0, []).systemPrompt, "");
});
