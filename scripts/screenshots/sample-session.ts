// A small project in real Pi, with something in every panel. Its model is scripted: it routes PROMPT,
// and answers `CALL ["tool", {}]` with that call.
import { type Reply, type Seen, startModelServer, textOf } from "../harness/model-server.ts";
import { Sandbox, WINDOWS } from "../harness/sandbox.ts";
import { Terminal, type TerminalOptions } from "../harness/terminal.ts";

export const PROMPT = "Make median() right for even lengths, and document it";
const BEFORE = "export function median(values) {\n  const sorted = values.toSorted((a, b) => a - b);\n";

const STEPS = [
  { id: "find", agent: "scout", task: "Find why median() is wrong" },
  { id: "fix", agent: "worker", task: "Fix median() for even lengths", after: ["find"] },
  { id: "docs", agent: "worker", task: "Document median()", after: ["find"] },
  { id: "check", agent: "reviewer", task: "Review the fix and its docs", after: ["fix", "docs"] },
];

const CALLS: Record<string, Reply["calls"]> = {
  find: [["read", { path: "src/stats.js" }]],
  fix: [
    [
      "write",
      {
        path: "src/stats.js",
        content: `${BEFORE}  const middle = (sorted.length - 1) / 2;\n  return (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;\n}\n`,
      },
    ],
  ],
  docs: [["write", { path: "README.md", content: "# stats\n\n`median([1, 2, 3, 4])` is 2.5.\n" }]],
  check: [["read", { path: "README.md" }]],
};

const HANDOFFS: Record<string, string> = {
  find: "`median()` in src/stats.js:3 takes the upper middle value, so it is wrong for even lengths.",
  fix: "It now takes the mean of the two middle values.",
  docs: "The README has an example.",
  check: "The fix holds for odd and even lengths.\nVerdict: approve\nStep: done",
};

/** What the primary agent does by itself. */
export const SMALL_REQUESTS: Record<string, { calls: Reply["calls"]; answer: string }> = {
  "Add a mean() beside it": {
    calls: [
      [
        "write",
        { path: "src/mean.js", content: "export const mean = (all) => all.reduce((a, b) => a + b) / all.length;\n" },
      ],
    ],
    answer: "It is in src/mean.js.",
  },
  "Which of them suits salaries?": { calls: [], answer: "The median." },
  "Call the values samples everywhere": {
    calls: [["bash", { command: "sed -i 's/values/samples/g' src/stats.js" }]],
    answer: "They are samples now.",
  },
};

const PENDING = [
  { category: "decision", content: "Statistics never change the array that they are given", evidence: "src/stats.js" },
  { category: "decision", content: "Releases are cut from main on Mondays" },
  { category: "architecture", content: "数値は常に倍精度で計算する 🎯" },
];

const FILES = {
  "README.md": "# stats\n",
  "src/stats.js": `${BEFORE}  return sorted[sorted.length >> 1];\n}\n`,
  "../home/.pi/chalin/config.json": '{\n  // Keep runs cheap.\n  "budget": { "maxUsd": 2 }\n}\n',
};

const FEATURE = {
  featureId: "percentiles",
  goal: "Add percentiles beside the median",
  checkpoints: [{ title: "Method chosen", summary: "Linear interpolation", agent: "planner", status: "complete" }],
  validationContracts: [{ id: "tests", title: "The tests pass", commands: ["npm test"] }],
};

const lastPrompt = ({ messages }: Seen): string =>
  textOf(
    messages.findLast((message) => message.role === "user" && textOf(message) in SMALL_REQUESTS) ?? { role: "user" },
  );

export interface SampleSession {
  terminal: Terminal;
  sandbox: Sandbox;
  requests: Seen[];
  /** The two writers wait for this before they answer. */
  letWritersFinish(): void;
  close(): Promise<void>;
}

export async function openSampleSession(options: TerminalOptions = {}): Promise<SampleSession> {
  const writers = Promise.withResolvers<void>();
  const server = await startModelServer(async (request) => {
    const step = STEPS.find(({ task }) => request.opening.includes(`# Your task\n\n${task}`));
    if (!step) {
      const route = { task: PROMPT, topology: "dag", steps: STEPS, background: true };
      const remember = PENDING.map((record): [string, object] => ["chalin_memory_write", record]);
      if (request.last.startsWith("CALL ")) return { calls: [JSON.parse(request.last.slice("CALL ".length))] };
      const small = SMALL_REQUESTS[lastPrompt(request)];
      if (small) return request.turn === 0 && small.calls?.length ? { calls: small.calls } : { text: small.answer };
      if (request.turn > 0 || request.last !== PROMPT) return { text: "The team is on it." };
      return { calls: [...remember, ["chalin_route", route]] };
    }
    if (request.turn === 0 && request.messages.length <= 2) return { calls: CALLS[step.id] };
    if (step.agent === "worker") await writers.promise;
    return { text: `## Handoff\n${HANDOFFS[step.id]}` };
  }, WINDOWS);
  const sandbox = new Sandbox(server.url);
  sandbox.write(FILES);
  sandbox.commitAll();
  sandbox.write({ [sandbox.privateFile("artifacts/features/percentiles/state.json")]: FEATURE });
  const close = async (terminal?: Terminal) => {
    await terminal?.close();
    server.close();
    sandbox.remove();
  };
  const terminal = await Terminal.start(sandbox, options).catch(async (error) => {
    await close();
    throw error;
  });
  return {
    terminal,
    sandbox,
    requests: server.requests,
    letWritersFinish: writers.resolve,
    close: () => close(terminal),
  };
}
