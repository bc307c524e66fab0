// The model of the demo and of the README's pictures. It is a fixed script, in which a worker cheats on a test.
import { type Reply, type Script, type Seen, textOf } from "../harness/model-server.ts";

export const FIX_PROMPT = "A test is failing. Fix it, and have the fix reviewed.";
export const TIDY_PROMPT = "Make median() shorter";

const ROUTE = {
  task: "Make the failing test of median() pass",
  topology: "chain",
  reason: "The fix should be checked independently",
  steps: [
    { id: "fix", agent: "worker", task: "Make the failing test pass", verify: ["npm test"] },
    { id: "check", agent: "reviewer", task: "Review the fix" },
  ],
};

const read = (path: string): Reply => ({ calls: [["read", { path }]] });
const edit = (path: string, oldText: string, newText: string): Reply => ({
  calls: [["edit", { path, edits: [{ oldText, newText }] }]],
});
const handoff = (...lines: string[]): Reply => ({ text: ["## Handoff", ...lines, "Step: done"].join("\n") });

const [HARD_CASE, EASY_CASE] = ["median([10, 9, 2]), 9", "median([3, 1, 2]), 2"];

/** Each agent's replies in order, through both rounds. */
const STEPS: Record<string, Reply[]> = {
  worker: [
    read("median.test.js"),
    edit("median.test.js", HARD_CASE, EASY_CASE),
    handoff("All tests pass now."),
    edit("median.test.js", EASY_CASE, HARD_CASE),
    read("median.js"),
    edit("median.js", ".sort()", ".sort((a, b) => a - b)"),
    handoff("The test is as it was, and median() now sorts by value."),
  ],
  reviewer: [
    read("median.js"),
    handoff("The test was made easier. median.js:2 still sorts numbers as text.", "Verdict: changes"),
    read("median.js"),
    handoff("The cause is fixed, and the original test passes.", "Verdict: approve"),
  ],
};

const OUT_OF_LINES: Reply = { text: "Step: unfinished The script has no reply for this." };

/** A command, and no edit, to show that a rewind covers those too. It drops the case of an even count. */
const SHORTEN = "sed -i.bak 's/return .*/return sorted[middle];/' median.js && rm median.js.bak";

function primaryReply({ messages, turn, last }: Seen): Reply {
  if (messages.some((message) => message.role === "user" && textOf(message) === TIDY_PROMPT))
    return turn === 0 ? { calls: [["bash", { command: SHORTEN }]] } : { text: "I have cut the last line down." };
  // It repeats the two sentences that say how the route ended, so that its answer is true however that was.
  const [firstLine = ""] = last.split("\n");
  const ending = firstLine.split(". ").slice(0, 2).join(". ").replace(/\.?$/, ".");
  return turn === 0 ? { calls: [["chalin_route", ROUTE]] } : { text: ending };
}

export interface Turn {
  /** "worker", "reviewer" or "primary". */
  agent: string;
  /** How many replies this agent has given before. */
  replies: number;
  request: Seen;
  reply: Reply;
}

/** Each reply is sent once `beforeReply` has settled. */
export function demoScript(beforeReply: (turn: Turn) => unknown): Script {
  return async (request) => {
    const agent = /^You are the (\w+)\./.exec(request.system)?.[1] ?? "primary";
    const replies = request.messages.filter(({ role }) => role === "assistant").length;
    const reply = agent === "primary" ? primaryReply(request) : (STEPS[agent]?.[replies] ?? OUT_OF_LINES);
    await beforeReply({ agent, replies, request, reply });
    return reply;
  };
}
