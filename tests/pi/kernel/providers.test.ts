// The main stories on each of Pi's built-in providers, at their real prices and with default settings.
import assert from "node:assert/strict";
import { test } from "node:test";
import { uncachedTokens } from "../../../scripts/harness/model-server.ts";
import { PROVIDERS } from "../../../scripts/harness/models/catalog.ts";
import { APPROVED, bash, never, route, scene, step, until, write } from "../harness/scene.ts";

const NOTES = "A line of the project's notes, which take up room in the window.\n".repeat(150);
const readFile = (path) => ({ calls: [["read", { path }]] });
const repliesIn = (request) => request.messages.filter((message) => message.role === "assistant").length;
const isAdvisor = (request) => request.system.startsWith("You advise a coding agent");

/** A prompt `[tool, arguments]` in JSON makes the primary agent call that tool. */
function primary({ messages }) {
  const sinceReply = messages.slice(messages.findLastIndex((message) => message.role === "assistant") + 1);
  const order = sinceReply.find(({ role, content }) => role === "user" && content.startsWith('["'));
  return order ? { calls: [JSON.parse(order.content)] } : { text: "Noted." };
}

async function call(pi, tool, args) {
  const records = await pi.prompt(JSON.stringify([tool, args]));
  const { result } = records.find((record) => record.type === "tool_execution_end" && record.toolName === tool);
  return { text: result.content[0].text, run: result.details?.run };
}

/** Each request reads from the cache all that the one before it sent. */
function assertCached(requests) {
  const sent = requests.map((request) => request.usage.cacheRead + uncachedTokens(request));
  assert.ok(requests.length > 1);
  assert.deepEqual(
    requests.slice(1).map((request) => request.usage.cacheRead),
    sent.slice(0, -1),
  );
  assert.ok(requests.every((request) => !request.droppedThinking));
}

for (const provider of Object.keys(PROVIDERS)) {
  test(`${provider}: a scout, a worker and a reviewer change a project`, async (t) => {
    const steps = {
      look: [readFile("notes.txt"), readFile("a.txt"), { text: "## Handoff\nIt is in a.txt." }],
      change: [
        readFile("notes.txt"),
        { text: "I change it.", calls: [["edit", { path: "a.txt", edits: [{ oldText: "old", newText: "new" }] }]] },
        { calls: [...write("b.txt", "b").calls, ...bash("cat a.txt").calls] },
      ],
      check: [readFile("notes.txt"), bash("git diff")],
    };
    const { sandbox, server, pi, read, requests } = await scene(t, steps, primary, { provider });
    sandbox.write({ "a.txt": "old\n", "notes.txt": NOTES });
    sandbox.commitAll();
    const session = pi({ args: APPROVED });
    const worker = step("worker", "change", { expectChanges: true });
    const plan = route("chain", step("scout", "look"), worker, step("reviewer", "check"));
    const { text, run } = await call(session, "chalin_route", plan);

    assert.match(text, /^Route complete: 3 of 3/);
    assert.deepEqual([read("a.txt"), read("b.txt")], ["new\n", "b"]);
    assert.deepEqual(
      run.changedFiles.map(({ path }) => path),
      ["a.txt", "b.txt"],
    );
    assert.match(requests("change")[0].opening, /It is in a\.txt/);
    assert.match(requests("check").at(-1).last, /^\+new$/m);
    const { tokens } = (await session.send({ type: "get_session_stats" })).data;
    for (const field of ["input", "output", "cacheRead", "cacheWrite"]) {
      const billed = server.requests.reduce((sum, request) => sum + request.usage[field], 0);
      assert.equal(tokens[field], billed, field);
    }

    await t.test("later turns are read from the cache", () => {
      // A first request may be too short for a cache.
      for (const task of Object.keys(steps)) assertCached(requests(task).slice(1));
    });
    if (provider === "openai-codex") {
      await t.test("a step sends only what is new, and keeps one socket until it ends", async () => {
        for (const task of Object.keys(steps)) {
          assert.ok(requests(task).every((request, turn) => request.isContinued === turn > 0));
          assert.equal(new Set(requests(task).map((request) => request.socket)).size, 1);
        }
        await until(t, () => server.sockets().open <= 1);
      });
    }
  });

  test(`${provider}: a killed run goes on in another Pi, from the cache`, async (t) => {
    let isKilled = false;
    const work = (request) =>
      [readFile("notes.txt"), bash("echo once >> log.txt"), isKilled ? write("end.txt", "end") : never][
        repliesIn(request)
      ];
    const { sandbox, pi, read, requests } = await scene(t, { work }, primary, { provider });
    sandbox.write({ "notes.txt": NOTES });
    sandbox.commitAll();
    const first = pi({ args: APPROVED });
    call(first, "chalin_route", route("single", step("worker", "work"))).catch(() => {});
    await until(t, () => requests("work").length === 3);
    first.child.kill("SIGKILL");
    await first.close();
    isKilled = true;

    const { text } = await call(pi({ args: APPROVED }), "chalin_resume", {});
    assert.match(text, /^Route complete: 1 of 1/);
    assert.deepEqual([read("log.txt"), read("end.txt"), requests("work").length], ["once\n", "end", 5]);
    assertCached(
      requests("work")
        .filter((request) => request.usage)
        .slice(1),
    );
  });

  test(`${provider}: a capped step goes on with a deep budget, from the cache`, async (t) => {
    let isResumed = false;
    const turns = [];
    const look = (request) => {
      turns.push(isResumed);
      if (isResumed) return request.turn === 0 ? readFile("notes.txt") : undefined;
      if (turns.length === 1) return readFile("notes.txt");
      // More calls in one reply than a tight budget has.
      const calls = Array.from({ length: 40 }, (_, index) => [
        "read",
        { path: "notes.txt", offset: index + 1, limit: 1 },
      ]);
      return turns.length === 2 ? { calls } : { text: "## Handoff\nHalfway." };
    };
    const { sandbox, pi, requests } = await scene(t, { look }, primary, { provider });
    sandbox.write({ "notes.txt": NOTES });
    const session = pi({ args: APPROVED });
    const { run } = await call(session, "chalin_route", route("single", step("scout", "look", { budget: "tight" })));
    assert.equal(run.steps[0].status, "budget-capped");
    isResumed = true;

    const { text } = await call(session, "chalin_resume", { budget: "deep" });
    assert.match(text, /^Route complete: 1 of 1/);
    assert.deepEqual([turns, requests("look").at(-1).last], [[false, false, false, true, true], NOTES]);
    assertCached(requests("look").slice(-3));
  });

  test(`${provider}: an advisor reasons, and then answers`, async (t) => {
    const advice = { text: "THE ADVICE", thinking: "THE REASONING", reasoningTokens: 1_500 };
    const others = (request) => (isAdvisor(request) ? advice : primary(request));
    const { pi, requests } = await scene(t, {}, others, { provider });
    const session = pi();
    for (const mode of ["solo", "gut-check"]) {
      await t.test(mode, async () => {
        const { text } = await call(session, "consult", { mode, question: `Is ${mode} enough?` });
        assert.match(text, /THE ADVICE/);
        assert.doesNotMatch(text, /THE REASONING/);
        assert.ok(requests().findLast(isAdvisor).last.includes(`Is ${mode} enough?`));
      });
    }
  });
}
