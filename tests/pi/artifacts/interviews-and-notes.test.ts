import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { APPROVED, never, route, scene, step } from "../harness/scene.ts";

const stored = (sandbox, name) => readFileSync(sandbox.privateFile(`artifacts/features/${name}`), "utf8");
const stateOf = (sandbox, folder) => JSON.parse(stored(sandbox, `${folder}/state.json`));
const INTERVIEW = {
  task: "Add sign-in",
  reason: "These change the design.",
  questions: [
    { question: "Which method?", choices: [{ label: "Cookies" }, { label: "JWT", recommended: true }] },
    { question: "How long?", choices: [{ label: "An hour" }, { label: "A day" }] },
  ],
};
const interviewer = (request) =>
  request.last === "Ask me." ? { calls: [["chalin_interview", INTERVIEW]] } : { text: "Noted." };

test("an interview over RPC goes back, takes typed text, and reaches a later session", async (t) => {
  const { pi, sandbox, requests } = await scene(t, {}, interviewer);
  const answers = ["2. JWT: (recommended)", "Back", "Type", "パスキー", "2. A day"];
  const answer = (_title, options) => {
    const next = answers.shift();
    return options.length > 0 ? options.find((option) => option.startsWith(next)) : next;
  };
  await pi({ answer }).prompt("Ask me.");
  assert.match(requests().at(-1).last, /Which method\? → パスキー\n- How long\? → A day\nPass featureId "add-sign-in"/);
  assert.equal(stateOf(sandbox, "add-sign-in").interviewDecisions[0].status, "answered");

  const later = pi();
  await later.prompt("/chalin artifacts add-sign-in");
  await later.prompt("Go on.");
  assert.match(requests().at(-1).opening, /The user's decisions:\n- Which method\? → パスキー/);
});

test("stopping the agent ends an open question, and keeps the answer before it", async (t) => {
  const { pi, sandbox } = await scene(t, {}, interviewer);
  const asked = pi({ answer: (title, options) => (title.includes("1 of 2") ? options[0] : never) });
  const done = asked.prompt("Ask me.");
  await asked.waitFor((record) => record.title?.includes("2 of 2"));
  await asked.send({ type: "abort" });
  await done;
  const [{ status, answers }] = stateOf(sandbox, "add-sign-in").interviewDecisions;
  assert.deepEqual([status, answers.map((it) => it.answer)], ["cancelled", ["Cookies"]]);
});

test("the steps of two Pis write to one feature at once and lose nothing", async (t) => {
  const [tasks, notes] = [
    ["a", "b", "c", "d"],
    [0, 1, 2, 3, 4, 5, 6, 7],
  ];
  const summariesOf = (task) => notes.map((note) => `${task}${note}`);
  const allHaveStarted = Promise.withResolvers();
  let started = 0;
  const writer = (task) => async (request) => {
    if (request.turn > 0) return { text: "Done." };
    if (++started === tasks.length) allHaveStarted.resolve();
    await allHaveStarted.promise;
    const call = (summary) => ["chalin_artifact_write", { kind: "checkpoint", featureId: "shared", summary }];
    return { calls: summariesOf(task).map(call) };
  };
  const { pi, sandbox } = await scene(t, Object.fromEntries(tasks.map((task) => [task, writer(task)])));
  const run = (own) =>
    pi({ args: APPROVED }).route({
      ...route("parallel", ...own.map((task) => step("context-builder", task))),
      needsArtifacts: true,
    });
  await Promise.all([run(tasks.slice(0, 2)), run(tasks.slice(2))]);

  const { checkpoints } = stateOf(sandbox, "shared");
  assert.deepEqual(checkpoints.map((it) => it.summary).sort(), tasks.flatMap(summariesOf));
  assert.equal(new Set(checkpoints.map((it) => it.id)).size, checkpoints.length);
  const mirror = stored(sandbox, "shared/checkpoints.jsonl").trim().split("\n");
  assert.deepEqual(
    mirror.map((line) => JSON.parse(line)),
    checkpoints,
  );
});
