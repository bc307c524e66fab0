// The demo's model. It is a fixed script, and says the same things whatever it is told.
import { setTimeout as sleep } from "node:timers/promises";
import type { Reply, Script } from "../harness/model-server.ts";

/** Long enough for each state to be shown. */
const THINKING_MS = 250;

const route = {
  task: "Make the failing test of median() pass",
  topology: "chain",
  reason: "The cause is unknown, and the fix should be checked independently",
  steps: [
    { id: "find", agent: "scout", task: "Find why median() fails its test" },
    { id: "fix", agent: "worker", task: "Fix the cause and run the tests" },
    { id: "check", agent: "reviewer", task: "Review the fix" },
  ],
};

const STEPS: Record<string, Reply[]> = {
  scout: [
    { calls: [["grep", { pattern: "median" }]] },
    { calls: [["read", { path: "median.js" }]] },
    { text: "## Handoff\nmedian.js:2 sorts without a comparator, so 10 comes before 2." },
  ],
  worker: [
    { calls: [["edit", { path: "median.js", edits: [{ oldText: ".sort()", newText: ".sort((a, b) => a - b)" }] }]] },
    { calls: [["bash", { command: "npm test" }]] },
    { text: "## Handoff\nmedian() now sorts by value." },
  ],
  reviewer: [
    { calls: [["bash", { command: "git diff" }]] },
    { calls: [["bash", { command: "npm test" }]] },
    { text: "## Handoff\nOne line changed, and the input is still not mutated.\nVerdict: approve\nStep: done" },
  ],
};

export const script: Script = async ({ system, turn }) => {
  await sleep(THINKING_MS);
  const agent = /^You are the (\w+)\./.exec(system)?.[1];
  const replies: Reply[] = STEPS[agent ?? ""] ?? [{ calls: [["chalin_route", route]] }];
  return replies[turn] ?? { text: "Done." };
};
