// Steps that know the session, and that go on later, in real Pi.
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { APPROVED, resultOf, route, scene, step, until, write } from "../harness/scene.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
const read = (path) => ({ calls: [["read", { path }]] });

test("a step gets Pi's skills, the user's picture and the conversation", async (t) => {
  const look = (request) => (request.turn === 0 ? read(request.last.match(/- pdf \((.*?)\)/)[1]) : undefined);
  const { pi, sandbox, requests } = await scene(t, { look }, undefined, { provider: "anthropic" });
  sandbox.write({ "../home/.pi/agent/skills/pdf/SKILL.md": "---\nname: pdf\ndescription: Forms\n---\nUse qpdf." });
  const session = pi();
  await session.send({
    type: "prompt",
    message: "Like this",
    images: [{ type: "image", data: PIXEL, mimeType: "image/png" }],
  });
  await session.waitFor((record) => record.type === "agent_settled");
  const result = await session.route(route("single", step("oracle", "look")));
  assert.deepEqual(result.statuses, ["complete"], result.text);
  const opening = requests("look")[0].messages.find((message) => message.role === "user");
  assert.equal(opening.images.length, 1);
  assert.match(opening.content, /=== Assistant ===\nNoted\./);
  assert.match(requests("look")[1].last, /Use qpdf/);
});

for (const provider of ["anthropic", "openai", "google"]) {
  test(`on ${provider}, a writer goes on from its worktree with its cache, hears what changed, and is undone alone`, async (t) => {
    let oldFolder = "";
    const a = (request) => {
      oldFolder = request.messages[0].content.match(/working in (.*?)\. Nobody/)[1];
      if (request.last.includes("# You go on")) return write(`${oldFolder}/more.txt`, "more");
      if (request.messages.some((message) => message.content.includes("# You go on"))) return undefined;
      return [read("old.txt"), write("a.txt", "a")][request.turn];
    };
    const {
      pi,
      sandbox,
      server,
      read: contents,
    } = await scene(t, { a, b: [write("b.txt", "b")] }, undefined, { provider });
    sandbox.write({ "old.txt": "old", "same.txt": "same", "mine.txt": "1" });
    sandbox.commitAll();
    const session = pi({ args: APPROVED });
    await session.route(route("parallel", step("worker", "a", { id: "a" }), step("worker", "b")));
    assert.notEqual(oldFolder, sandbox.project);
    sandbox.write({ "mine.txt": "2" });
    rmSync(join(sandbox.project, "old.txt"));

    const result = await session.route(route("single", step("worker", "a", { continues: "a" })));
    assert.deepEqual([result.statuses, contents("more.txt")], [["complete"], "more"], result.text);
    const first = server.requests.find((request) => request.last.includes("# You go on"));
    assert.match(first.last, /rely on them: b\.txt, mine\.txt\nGone since: old\.txt/);
    assert.ok(first.usage.cacheRead > first.usage.input + first.usage.cacheWrite, JSON.stringify(first.usage));

    await session.prompt("/chalin undo");
    assert.equal(sandbox.git("status", "--porcelain", "more.txt", "a.txt"), "?? a.txt\n");
    await session.prompt("/chalin steer step-1 a");
    assert.match(
      server.requests.findLast((it) => it.last.includes("# You go on")).last,
      /not in the project now: more\.txt/,
    );
  });
}

test("text that is sent during a route reaches its step, and the primary agent afterwards", async (t) => {
  const sent = Promise.withResolvers();
  const look = (request) => (request.turn === 0 ? sent.promise.then(() => ({ text: "Found it." })) : undefined);
  const { pi, requests } = await scene(t, { look });
  const session = pi();
  const routing = session.prompt(JSON.stringify(route("single", step("scout", "look"))));
  await until(t, () => requests("look").length > 0);
  await session.send({ type: "prompt", message: "Only in src", streamingBehavior: "steer" });
  sent.resolve(undefined);
  assert.deepEqual(resultOf(await routing).statuses, ["complete"]);
  assert.match(requests("look")[1].last, /The user says: Only in src/);
  assert.match(session.notices().join(), /Passed on to step-1 \(scout\)/);
  assert.equal(requests().at(-1).last, "Only in src");
});
