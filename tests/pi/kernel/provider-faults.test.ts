// What goes wrong with a provider, in each protocol's own shape. The policy itself is tested in the simulation.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { APPROVED, route, scene, step, write } from "../harness/scene.ts";

const SECRET = "sk-test-1234567890abcdef";
const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==",
  "base64",
);
const CONFIG = "../home/.pi/chalin/config.json";
const readFile = (path) => ({ calls: [["read", { path }]] });
const inTurn =
  (...replies) =>
  () =>
    replies.shift();
const one = (agent, task) => route("single", step(agent, task));

for (const [provider, transport] of [
  ["anthropic"],
  ["openai"],
  ["openai-codex"],
  ["openai-codex", "sse"],
  ["google"],
  [undefined],
]) {
  const usesSocket = provider === "openai-codex" && !transport;
  const name = [provider ?? "chat completions", transport].filter(Boolean).join(" by ");
  test(`${name}: faults`, async (t) => {
    const steps = {
      busy: inTurn({ fault: "rateLimit" }, { fault: "overloaded" }),
      broken: inTurn({ text: "Half", breaks: "ended" }, { text: "Half", breaks: "destroyed" }),
      long: inTurn({ ...write("cut.txt", "A long text."), finish: "length" }, write("cut.txt", "whole")),
      picture: (request) => (request.images.length > 0 ? { fault: "badImage" } : [readFile("a.png")][request.turn]),
      credit: inTurn({ fault: "noCredit" }),
      plan: inTurn(readFile("a.txt"), { fault: "usageLimit" }),
      quiet: inTurn({ text: "Done.", keepAliveMs: 3_000 }),
    };
    const { sandbox, server, pi, read, requests } = await scene(t, steps, undefined, { provider });
    sandbox.write({ "a.png": PNG, "a.txt": "a" });
    sandbox.configurePi({ transport, retry: { baseDelayMs: 1 } });
    const session = pi({ args: APPROVED });

    await t.test("a busy provider and a stream that breaks inside a chunk are asked again", async () => {
      const { statuses } = await session.route(route("chain", step("scout", "busy"), step("scout", "broken")));
      assert.deepEqual(
        [statuses, requests("busy").length, requests("broken").length],
        [["complete", "complete"], 3, 3],
      );
    });
    // Gemini sends only whole calls.
    if (provider !== "google")
      await t.test("a call that was cut off is made again", async () => {
        assert.deepEqual((await session.route(one("worker", "long"))).statuses, ["complete"]);
        assert.match(requests("long")[1].last, /reached the output limit/);
        assert.equal(read("cut.txt"), "whole");
      });
    if (provider)
      await t.test("a step goes on without a picture that is refused", async () => {
        assert.deepEqual((await session.route(one("scout", "picture"))).statuses, ["complete"]);
        assert.match(requests("picture")[2].last, /A picture is left out here/);
      });
    await t.test("no credit and a plan's limit are asked once", async () => {
      assert.match((await session.route(one("scout", "credit"))).text, /^Route paused.*\n.* has no credit/);
      const { text } = await session.route(one("scout", "plan"));
      assert.match(
        text,
        provider === "google" ? /^Route paused/ : /^Route paused.*\n.* can go on in (3h 0m|2h 59m), at /,
      );
      assert.deepEqual([requests("credit").length, requests("plan").length], [1, 2]);
    });
    // A socket's pings reach neither Pi nor us.
    if (!usesSocket)
      await t.test("keep-alives count as life", async () => {
        sandbox.write({ [CONFIG]: { routes: { idleTimeoutMs: 2_000 } } });
        assert.deepEqual(
          [(await session.route(one("scout", "quiet"))).statuses, requests("quiet").length],
          [["complete"], 1],
        );
      });
    assert.equal(server.sockets().opened > 0, usesSocket);
  });
}

for (const other of ["openai", "google"]) {
  test(`a step goes on with the user's fallback at ${other}`, async (t) => {
    const work = inTurn(readFile("a.txt"), { fault: "usageLimit" }, write("b.txt", "b"));
    const options = { provider: "anthropic", also: [other] };
    const { sandbox, pi, read, models, requests } = await scene(t, { work }, undefined, options);
    const fallback = `${other}/${models[1].id}`;
    sandbox.write({ "a.txt": "THE TEXT", [CONFIG]: { agents: { fallbackModels: [fallback] } } });
    const { text, details } = await pi({ args: APPROVED }).route(one("worker", "work"));
    assert.deepEqual([details.run.status, details.run.steps[0].model, read("b.txt")], ["complete", fallback, "b"]);
    assert.ok(requests("work")[2].messages.some(({ content }) => content === "THE TEXT"));
    assert.ok(text.includes(`[observed] It went on with ${fallback}`), text);
  });
}

for (const provider of ["openai", "vercel-ai-gateway"]) {
  test(`${provider}: a secret in reasoning stays out of the journal, and the run resumes`, async (t) => {
    const work = inTurn({ ...readFile("a.txt"), thinking: `It is ${SECRET}.` }, readFile("a.txt"), { status: 401 });
    const { sandbox, pi, requests } = await scene(t, { work }, undefined, { provider });
    sandbox.write({ "a.txt": "a" });
    const session = pi();
    const { details } = await session.route(one("scout", "work"));
    assert.ok(JSON.stringify(requests("work")[2].body).includes(SECRET));
    assert.ok(!readFileSync(details.run.logsPath, "utf8").includes(SECRET));
    assert.match(JSON.stringify(await session.prompt("/chalin resume")), /Route complete/);
  });
}

test("a subscription is not capped in dollars", async (t) => {
  const { sandbox, pi } = await scene(t, { work: [readFile("a.txt")] }, undefined, { provider: "openai-codex" });
  sandbox.write({ "a.txt": "a", [CONFIG]: { budget: { maxUsd: 0.001 } } });
  assert.deepEqual((await pi().route(one("scout", "work"))).statuses, ["budget-capped"]);
  sandbox.signInToCodex();
  assert.deepEqual((await pi().route(one("scout", "work"))).statuses, ["complete"]);
});

test("a step gets what Pi's own agent gets, from a route and from a command", async (t) => {
  const withNulls = { calls: [["read", { path: "a.png", offset: null, limit: null }]] };
  const { sandbox, pi, requests } = await scene(t, { work: [withNulls] }, undefined, { provider: "openai" });
  sandbox.write({ "a.png": PNG, "../home/.pi/agent/APPEND_SYSTEM.md": "THE USER'S WORDS" });
  sandbox.configurePi({ images: { blockImages: true } });
  const session = pi({ args: APPROVED });
  await session.prompt("/chalin run worker work");
  assert.match(requests("work")[1].last, /A picture is left out here/);
  assert.deepEqual((await session.route(one("worker", "work"))).statuses, ["complete"]);
  const [ofPrimary] = requests();
  const guideline = ofPrimary.system.match(/^- .*oldText.*$/m)[0];
  assert.equal(ofPrimary.declarations.edit.strict, true);
  for (const { system, declarations, images } of requests("work")) {
    assert.ok(system.includes("THE USER'S WORDS") && system.includes(guideline), system);
    assert.deepEqual(
      [declarations.edit, declarations.read, images],
      [ofPrimary.declarations.edit, ofPrimary.declarations.read, []],
    );
  }
});
