// What the demo's model says. It is a fixed script for the sample project, and understands nothing.
import type { ToolCall } from "@earendil-works/pi-ai";

export interface Reply {
  text?: string;
  calls?: [name: string, args: ToolCall["arguments"]][];
}

export const DEMO_PROMPT = "Fix median(), document it and have it reviewed.";

const SOURCE = "src/stats.js";
const ORDER_FIX = { oldText: "values.toSorted();", newText: "values.toSorted((a, b) => a - b);" };
const MIDDLE_FIX = {
  oldText: "return sorted[sorted.length >> 1];",
  newText: `const middle = (sorted.length - 1) / 2;
  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;`,
};
const README = `# stats

Small statistics for arrays of numbers.

\`median([4, 1, 3, 2])\` is 2.5: an even count gives the mean of the middle two.
`;

const handoff = (text: string): Reply => ({ text: `## Handoff\n${text}` });
const read = (path: string): Reply => ({ calls: [["read", { path }]] });

const STEPS = [
  {
    step: { id: "find", agent: "scout", task: "Find why median() is wrong", after: [] },
    replies: [
      { calls: [["grep", { pattern: "median" }]] },
      read(SOURCE),
      handoff(
        "`median()` in src/stats.js has two faults:\n\n- It sorts as text, so 10 comes before 2.\n- For an even count it takes the upper middle value.",
      ),
    ],
  },
  {
    step: { id: "fix", agent: "worker", task: "Fix both faults of median()", after: ["find"] },
    replies: [
      read(SOURCE),
      { calls: [["edit", { path: SOURCE, edits: [ORDER_FIX] }]] },
      handoff("`median()` is fixed: it now sorts by value."),
      { calls: [["edit", { path: SOURCE, edits: [MIDDLE_FIX] }]] },
      handoff("`median()` now sorts by value and takes the mean of the two middle values."),
    ],
  },
  {
    step: { id: "docs", agent: "worker", task: "Document median()", after: ["find"] },
    replies: [
      read("README.md"),
      { calls: [["write", { path: "README.md", content: README }]] },
      handoff("The README has an example with an even count."),
      handoff("The finding is about the code. The README, with its example of an even count, stays as it is."),
    ],
  },
  {
    step: { id: "check", agent: "reviewer", task: "Review the fix and its docs", after: ["fix", "docs"] },
    replies: [
      read(SOURCE),
      read("test/stats.test.js"),
      handoff(
        "src/stats.js: only the order is fixed. `median([4, 1, 3, 2])` still gives 3, and the test and the README say 2.5.\nVerdict: changes\nStep: done",
      ),
      read(SOURCE),
      handoff(
        "By reading, the fix holds for odd and even counts. The tests were not run: there is no shell here.\nVerdict: approve\nStep: done",
      ),
    ],
  },
] satisfies { step: object; replies: Reply[] }[];

const ROUTE = {
  task: "Fix and document median()",
  topology: "dag",
  risk: "high",
  reason: "The cause is unknown, and every caller's results will change",
  steps: STEPS.map(({ step }) => step),
};

const PRIMARY: Reply[] = [
  read(SOURCE),
  {
    text: "I'll have a scout find the cause, two workers fix and document it, and a reviewer check both. Open **Activity** to watch them.",
    calls: [["chalin_route", ROUTE]],
  },
  {
    calls: [
      [
        "chalin_memory_write",
        { category: "decision", content: "The median of an even count is the mean of the middle two values" },
      ],
    ],
  },
  {
    text: `\`median()\` is fixed: it sorts by value, and averages the middle two of an even count. The first fix missed the even count, and the reviewer sent it back. The tests were **not run**, since a browser has no shell.

- **Diff** shows what changed, and **Activity** what each step did.
- **Memory** has a decision that waits for your review.
- **Download as zip** gives you the project.`,
  },
];

const START_AFRESH = "**Load the sample** and ask again to start afresh.";
const ALREADY_FIXED = `\`median()\` is fixed already, so I changed nothing. ${START_AFRESH}`;
const NOT_THE_SAMPLE = `I know only the sample's \`median()\`, and it is not here, so I changed nothing. ${START_AFRESH}`;
const NOT_RUN = "The route did not run, so `median()` is as it was. Ask again to see it at work.";
const UNFINISHED = "The route did not finish, so its work may be partly done. **Activity** shows where it stands.";
const CANNED = "This advice is canned: I am a script, and have not read the question.";
const VERDICTS = {
  "You are a critic": "revise - a critic would ask for the tests to be run first.",
  "You are a simplifier": "proceed - a simplifier would keep the change small.",
};
/** How a fix round calls back a writer, and a reviewer. */
const SENT_BACK = /is sent back with the findings above|The work has been sent back/g;
const OFF_SCRIPT = `I am a script, and can answer one request only:\n\n> ${DEMO_PROMPT}\n\nFor anything else, choose your own endpoint at the top of the page. All commands work: try \`/chalin\`.`;

interface Result {
  text: string;
  isError: boolean;
  details?: unknown;
}

export interface Situation {
  /** The system prompt. */
  instructions: string;
  request: string;
  /** What the tools have given since the request. */
  results: Result[];
}

export function scriptedReply({ instructions, request, results }: Situation): Reply {
  if (instructions.includes("Several advisors have each answered")) {
    return { text: `${CANNED} With your own endpoint, this is where the seats' statements are weighed.` };
  }
  if (instructions.includes("Verdict: <word>")) {
    const [, verdict] = Object.entries(VERDICTS).find(([persona]) => instructions.includes(persona)) ?? [];
    return { text: `${CANNED}\n\nVerdict: ${verdict ?? "proceed - the script has no objection."}` };
  }
  const step = STEPS.find(({ step }) => request.includes(`# Your task\n\n${step.task}`));
  if (step) return stepReply(step.replies, results, request.match(SENT_BACK)?.length ?? 0);
  if (!request.includes(DEMO_PROMPT) || request.includes("# Your task")) return { text: OFF_SCRIPT };
  return primaryReply(results);
}

/** A call that failed is made once more, since a reload fails the call that it interrupts. */
function stepReply(replies: Reply[], results: Result[], rounds: number): Reply {
  const lastTwo = results.slice(-2).filter((result) => result.isError);
  if (lastTwo.length === 2) return handoff(`A call failed twice, so I stopped: ${lastTwo[1]?.text}\nStep: blocked`);
  // Each reply so far has led to a result, or to a fix round.
  return replies[results.filter((result) => !result.isError).length + rounds] ?? handoff("There is nothing to add.");
}

function primaryReply(results: Result[]): Reply {
  const [source, route] = results;
  const has = (code: string) => source?.text.replaceAll("\r\n", "\n").includes(code);
  if (has(ORDER_FIX.newText) && has(MIDDLE_FIX.newText)) return { text: ALREADY_FIXED };
  if (source && !(has(ORDER_FIX.oldText) && has(MIDDLE_FIX.oldText))) return { text: NOT_THE_SAMPLE };
  const status = (route?.details as { run?: { status?: string } } | undefined)?.run?.status;
  if (route && status !== "complete") return { text: status ? UNFINISHED : NOT_RUN };
  return PRIMARY[results.length] ?? { text: OFF_SCRIPT };
}
