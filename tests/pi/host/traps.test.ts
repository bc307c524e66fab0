import assert from "node:assert/strict";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { fitConversation } from "../../../js/core/pure.ts";
import { CHECKOUT } from "../../../scripts/harness/sandbox.ts";
import { APPROVED, bash, never, route, scene, sleeper, step, until } from "../harness/scene.ts";

const PANIC_INJECTOR = join(import.meta.dirname, "../fixtures/panic-injector.mjs");

// The first panics while the core handles a model's reply, the second when a back-off timer fires,
// after which the request is sent again with no new message.
const CASES = [
  [
    "an async continuation",
    { PANIC_AT: "tools.run PANIC", PANIC_ON_MATCH: "1" },
    { calls: [["grep", { pattern: "PANIC" }]] },
  ],
  ["a timer", { PANIC_AT: 'models.complete "messages":[]', PANIC_ON_MATCH: "1" }, { status: 429 }],
];

for (const [where, env, fatalReply] of CASES) {
  test(`a panic in ${where} ends the calls in flight, and the next call works`, async (t) => {
    const sleep = sleeper(t);
    const { sandbox, pi, requests } = await scene(t, {
      hang: () => never,
      sleep: [bash(`${sleep.command} & wait`)],
      "the-doomed-step": () => until(t, () => requests("hang").length > 0 && sleep.isRunning()).then(() => fatalReply),
    });
    const session = pi({ args: [...APPROVED, "--extension", PANIC_INJECTOR], env });
    const otherCall = session.prompt("/chalin run scout hang");
    await until(t, () => requests("hang").length > 0);
    const crashed = await session.route(route("parallel", step("worker", "sleep"), step("scout", "the-doomed-step")));

    assert.equal(crashed.isError, true);
    assert.match(crashed.text, /Chalin hit an internal error.*panicked at .*already borrowed/);
    assert.match((await otherCall).find((record) => record.type === "extension_error").error, /internal error/);
    await Promise.all([requests("hang")[0].closed, sleep.untilEnded()]);
    assert.equal(existsSync(join(sandbox.project, ".pi-chalin/locks/writer")), false);
    assert.deepEqual((await session.route(route("single", step("worker", "again")))).statuses, ["complete"]);
  });
}

test("without its module Chalin says so, and Pi works", async (t) => {
  const { sandbox, pi } = await scene(t);
  const unbuilt = join(sandbox.root, "unbuilt");
  for (const name of ["package.json", "js"]) cpSync(join(CHECKOUT, name), join(unbuilt, name), { recursive: true });
  const session = pi({ extension: unbuilt });
  await session.prompt("Hello");
  assert.match(session.notices().join(), /could not load its module.*npm run build/);
  assert.equal((await session.send({ type: "get_last_assistant_text" })).data.text, "Noted.");
});

test("with a broken module Chalin says so once, its commands say why, and Pi works", async (t) => {
  const { sandbox, pi } = await scene(t, {}, ({ turn }) => (turn ? { text: "Noted." } : bash("touch made")));
  const broken = join(sandbox.root, "broken");
  for (const name of ["package.json", "js", "dist/glue.js", "dist/manifest.json"])
    cpSync(join(CHECKOUT, name), join(broken, name), { recursive: true });
  sandbox.write({ "../broken/dist/chalin.wasm": "cut short" });
  const session = pi({ extension: broken });
  await session.prompt("Hello");
  assert.ok(existsSync(join(sandbox.project, "made")));
  await session.send({ type: "prompt", message: "/chalin status" });
  await until(t, () => session.notices().length === 2);
  for (const notice of session.notices()) assert.match(notice, /could not load its module/);
  assert.ok(!session.records.some((record) => record.type === "extension_error"));
});

test("half an emoji does not break the bridge", async (t) => {
  const { pi, requests } = await scene(t);
  const { statuses } = await pi().route(route("single", step("scout", "cut \ud83d, not \\ud83d")));
  assert.deepEqual([statuses, requests("cut \ufffd, not \\ud83d").length], [["complete"], 1]);
});

test("a huge integer and a key named __proto__ cross the bridge as they are", async () => {
  const args = JSON.parse('{ "size": 18000000000000000000, "__proto__": { "path": "unchecked" } }');
  const messages = [
    { role: "user", content: "Go" },
    { role: "assistant", content: [{ type: "toolCall", id: "1", name: "read", arguments: args }] },
    { role: "toolResult", toolCallId: "1", toolName: "read", content: [{ type: "text", text: "Read." }] },
  ];
  for (const sent of [args, { size: args.size }]) {
    messages[1].content[0].arguments = sent;
    assert.deepEqual((await fitConversation(messages, 10_000)).messages[1].content[0].arguments, sent);
  }
});
