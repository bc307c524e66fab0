// Saved routes in real Pi, on real git.
import assert from "node:assert/strict";
import { test } from "node:test";
import { bash, scene } from "../harness/scene.ts";

const reviewer = (request) => {
  if (request.opening.includes("# Your verdict")) return { text: "1. a.txt:1 is wrong.\nVerdict: changes\nStep: done" };
  return request.turn === 0 ? bash("git diff HEAD && git status --short") : { text: `## Handoff\n${request.last}` };
};

test("the reviewers of `review` see the uncommitted change, with no question", async (t) => {
  const { sandbox, pi, server } = await scene(t, new Proxy({}, { get: () => reviewer }));
  sandbox.write({ "a.txt": "before\n" });
  sandbox.commitAll();
  sandbox.write({ "a.txt": "after\n", "new.txt": "new\n" });
  const { text } = await pi().route({ saved: "review", task: "Review my change" });
  assert.match(text, /^Verdict: changes, from merged \(reviewer\)\./);
  const { opening } = server.requests.find((request) => request.opening.includes("# Your verdict"));
  assert.deepEqual([opening.match(/^\+after$/gm)?.length, opening.match(/\?\? new\.txt/g)?.length], [3, 3]);
});

test("git sees a saved plan and nothing else of Chalin's, or the user is told why not", async (t) => {
  const { sandbox, pi, requests } = await scene(t);
  sandbox.write({ "a.txt": "a\n" });
  sandbox.commitAll();
  const session = pi();
  await session.prompt("/chalin run scout look");
  await session.prompt("/chalin save look");
  assert.equal(sandbox.git("status", "--short", "-uall").trim(), "?? .pi-chalin/routes/look.json");
  await session.prompt("/chalin route look");
  assert.equal(requests("look").length, 2);

  sandbox.write({ ".gitignore": ".pi-chalin/\n" });
  const told = JSON.stringify(await session.prompt("/chalin save hidden"));
  assert.match(told, /git add --force \.pi-chalin\/routes\/hidden\.json/);
});
