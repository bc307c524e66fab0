// Tools that have nothing to work on are declared later, on the providers whose cache outlasts that.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { uncachedTokens } from "../../../scripts/harness/model-server.ts";
import { CHECKOUT } from "../../../scripts/harness/sandbox.ts";
import { route, scene, step, write } from "../harness/scene.ts";

const LATE = [
  "chalin_resume",
  "chalin_memory_search",
  "chalin_memory_revise",
  "chalin_changes",
  "chalin_artifact_resume",
];
const lateToolsOf = (request) => LATE.filter((name) => request.tools.includes(name));
const CALLS = {
  List: ["chalin_resume", { list: true }],
  Route: ["chalin_route", route("single", step("scout", "look"))],
  Remember: ["chalin_memory_write", { category: "tooling", content: "The tests run with make check" }],
};
const primary = ({ last }) => (last in CALLS ? { calls: [CALLS[last]] } : { text: "Noted." });

for (const provider of ["anthropic", "openai"]) {
  test(`at ${provider}, a tool is declared once it has something to work on, and the cache holds`, async (t) => {
    const { pi, requests } = await scene(t, {}, primary, { provider });
    const session = pi();
    const listed = (await session.prompt("List")).find((record) => record.type === "tool_execution_end");
    assert.equal(listed.isError, false);
    await session.prompt("Route");
    await session.prompt("Remember");
    await session.close();
    await pi({ args: ["--continue"] }).prompt("Thanks");
    const asked = requests();
    const afterRoute = ["chalin_resume", "chalin_changes"];
    const afterWrite = LATE.slice(0, 4);
    assert.deepEqual(asked.map(lateToolsOf), [[], [], [], afterRoute, afterRoute, afterWrite, afterWrite]);
    const sent = asked.map((request) => request.usage.cacheRead + uncachedTokens(request));
    for (const [at, request] of asked.slice(1).entries()) assert.ok(request.usage.cacheRead > 0.9 * sent[at], `${at}`);
  });
}

test("a tool that became useful just before Pi was closed does not cost the cache either", async (t) => {
  const writing = ({ last }) => (last === "Write" ? write("a.txt", "a") : { text: "Noted." });
  const { pi, requests } = await scene(t, {}, writing, { provider: "anthropic" });
  const session = pi();
  await session.prompt("Write");
  await session.close();
  await pi({ args: ["--continue"] }).prompt("Thanks");
  const [, before, after] = requests();
  assert.deepEqual(lateToolsOf(after), ["chalin_changes"]);
  assert.ok(after.usage.cacheRead > 0.9 * (before.usage.cacheRead + uncachedTokens(before)));
});

test("another extension's limit on the tools, set as the session starts, holds for Chalin's too", async (t) => {
  const { pi, requests, sandbox } = await scene(t, {}, primary);
  sandbox.write({ "../limit.js": `export default (pi) => pi.on("session_start", () => pi.setActiveTools(["read"]));` });
  const args = ["--extension", CHECKOUT, "--extension", join(sandbox.root, "limit.js")];
  await pi({ extension: "", args }).prompt("Hello");
  assert.deepEqual(requests()[0].tools, ["read"]);
});

test("a model whose cache a new tool would cost has them all from the start", async (t) => {
  const { pi, requests } = await scene(t, {}, primary, { provider: "google" });
  await pi().prompt("Hello");
  assert.deepEqual(lateToolsOf(requests()[0]), LATE);
});
