// Sound files and calls, for the fuzzer to damage.
import { CONVERSATION, SAYINGS } from "./canned.ts";

const json = (value: unknown) => JSON.stringify(value, null, 1);
const lines = (...values: unknown[]) => values.map((value) => `${JSON.stringify(value)}\n`).join("");

export const PATHS = {
  agent: "~/.pi/chalin/agents/mine.md",
  config: "~/.pi/chalin/config.json",
  advisors: "~/.pi/agent/bpx-consult.json",
  mode: "~/.pi/agent/modes/terse.json",
  oldRun: ".pi-chalin/runs/chalin-lq2x9k1a.json",
  records: "records.jsonl",
  ignore: ".gitignore",
  manifest: "package.json",
};

export const FILES = {
  [PATHS.agent]: `---
name: mine
description: >
  Use when: reviewing
tools: &all [read, "Bash(git diff:*)", mcp__git__*, Edit]
disallowedTools: Edit
skills: *all
model: [p/main:high, sonnet]
permission:
  bash: { "*": deny }
maxTurns: 12
---
You review.
`,
  [PATHS.config]: json({
    safety: { approvalRiskThreshold: "none", allowCommands: ["rm *"], denyCommands: ["git push"] },
    agents: { modelOverrides: { scout: "p/small" }, thinkingOverrides: { scout: "high" }, paths: ["src"] },
    routes: { maxConcurrency: 4, idleTimeoutMs: 1000, commandTimeoutMs: 1000, maxRetries: 2 },
    budget: { maxUsd: 5, maxTokens: 1_000_000, stepScale: 1 },
    memory: {
      embeddings: { baseUrl: "http://vectors.example", model: "m" },
      engram: { baseUrl: "http://engram.example" },
    },
    web: {
      allowHosts: ["*.a.example:80", "10.0.0.0/8"],
      denyHosts: ["b.example"],
      exaUrl: "https://exa.example/",
      maxCacheMb: 1,
    },
  }),
  [PATHS.advisors]: json({
    maxConsultsPerTurn: 9,
    modes: {
      solo: { model: "p/small", timeoutMs: 1000 },
      gutCheck: { backend: { type: "cli", command: "codex", contextWindow: 9000, timeoutMs: 1000 } },
      council: { members: ["architect", "own"] },
      debate: { rounds: 2, timeoutMs: 9000 },
    },
    personas: { own: { systemPrompt: "Doubt.", stance: "against", defaultModel: "p/main" } },
    triggers: { onDone: true, whenStuck: 1 },
    contextBudget: {
      responseReserveTokens: 500,
      maxInputTokens: 5000,
      keepLast: 2,
      keepFirst: 1,
      userChars: 90,
      toolResultChars: 90,
    },
    disabledForModels: [{ model: "p/small", minEffort: "high" }],
  }),
  [PATHS.mode]: json({
    schemaVersion: 1,
    key: "terse",
    label: "Terse",
    promptStrategy: "append",
    systemPrompt: "Be brief.",
  }),
  [PATHS.oldRun]: json({
    status: "running",
    startedAt: "2027-01-15T07:00:00.000Z",
    route: { kind: "multi-agent-dag", risk: "low", plan: { stages: [{ tasks: [{}] }, { tasks: [{}] }] } },
    steps: [
      {
        id: "a",
        agent: "scout",
        task: "a",
        status: "complete",
        endedAt: "2027-01-15T07:01:00Z",
        output: { text: "Long.", handoff: "Queue." },
      },
      { id: "b", agent: "planner", task: "b", status: "running", budget: "deep" },
    ],
  }),
  [PATHS.records]: lines(
    { chalinMemory: 1 },
    { record: { content: "The port is 3000." } },
    {
      store: "project",
      record: {
        id: "m1",
        content: "認証 uses JWT.",
        status: "pending",
        confidence: 0.5,
        evidence: "a.txt",
        topicKey: "auth",
        createdAt: "2027-01-01T10:00:00Z",
        revisionCount: 1,
        duplicateCount: 1,
        useCount: 1,
      },
    },
  ),
  [PATHS.ignore]: "# built\n/dist/\n*.lo[a-z[:digit:]]\n!keep\\ .log\nsrc/**/gen?\n",
  [PATHS.manifest]: json({
    name: "app",
    workspaces: ["src/*"],
    scripts: { test: "npm run lint && node --test", lint: "tsc" },
  }),
  "Cargo.toml": '[workspace]\nmembers = ["src/*"]\n',
  Makefile: "check: a.txt\n\tcat a.txt\n",
  "src/lib/gen1.log": "",
};

export const step = (agent: string, more: object = {}) => ({ agent, task: "Look at the port", ...more });
export const single = (agent: string) => ({ task: "Go", topology: "single", steps: [step(agent)] });
export const ROUTE = {
  task: "Go",
  topology: "dag",
  risk: "low",
  needsMemory: true,
  needsArtifacts: true,
  featureId: "login",
  steps: [
    step("worker", { id: "a", verify: ["make check"], budget: "tight" }),
    step("worker", { id: "b" }),
    step("reviewer", { id: "c", after: ["a", "b"] }),
  ],
};

export type Call = [name: string, input: unknown];
const tool = (name: string, args: unknown): Call => ["tool", { name, arguments: args }];
export function command(line: string, call = "command"): Call {
  const [name, ...words] = line.split(" ");
  return [call, { name, arguments: words.join(" ") }];
}
const commands = (all: string) => all.split("|").map((line) => command(line.trim()));
const question = { question: "Which?", choices: [{ label: "A", recommended: true }, { label: "B" }] };

/** Each is a few calls that build on each other. */
export const STORIES: Call[][] = [
  [
    tool("chalin_route", ROUTE),
    ...commands("chalin diff|chalin undo|chalin score|chalin cost|chalin transcript a|chalin clean 0"),
  ],
  [
    tool("chalin_route", { ...single("mine"), background: true }),
    tool("chalin_control", { action: "status", step: "step-1", text: "Stop." }),
    ["settling", { completed: true, hasUnanswered: true }],
    ...commands("chalin activity|chalin steer a b|chalin stop"),
    ["browse", null],
  ],
  [
    tool("chalin_resume", { runId: "lq2", answer: "Yes", budget: "deep" }),
    tool("chalin_agents", { query: "review" }),
    command("chalin run scout Look"),
  ],
  [
    command("chalin memory import records.jsonl"),
    tool("chalin_memory_write", {
      category: "tooling",
      content: "The port is 4000.",
      confidence: 0.9,
      evidence: "a.txt:1",
      topicKey: "port",
    }),
    tool("chalin_memory_revise", { id: "m1", content: "認証 uses cookies.", reason: "New.", confidence: 1 }),
    tool("chalin_memory_search", { query: "which port?", limit: 5, tokenBudget: 500 }),
    ["promptStart", { prompt: "The port", forcedPrompt: null }],
    ...commands(
      "chalin memory approve m1|chalin memory history m1|chalin memory export|chalin memory push|chalin memory",
    ),
    ["browse", null],
    ["embedMemory", null],
    ["engramUpkeep", null],
  ],
  [
    ...["solo", "gut-check", "council", "debate"].map((mode) => tool("consult", { mode, question: "Why?" })),
    ["input", { text: "Ask the council about this.", isFollowUp: false }],
    [
      "turnEnd",
      { calls: [{ name: "bash", argumentsJson: "{}", isError: true }], completed: true, hasPendingMessages: false },
    ],
    ...commands("consult set modes.debate.rounds 3|consult status|consult"),
    ["browse", null],
    ["consultInBackground", null],
  ],
  [
    tool("chalin_web_search", { url: "https://a.example/p", offset: 10 }),
    tool("chalin_web_search", { query: "queues", maxSources: 2, depth: "content" }),
    ...commands("chalin web log|chalin web"),
    ["browse", null],
  ],
  [
    tool("chalin_interview", {
      task: "Log in",
      reason: "Unclear",
      featureId: "login",
      batchSize: 2,
      questions: [question],
    }),
    tool("chalin_artifact_resume", { featureId: "login" }),
    ...commands("chalin artifacts login|chalin artifacts"),
    ["browse", null],
  ],
  [
    ["describe", null],
    ["sessionStart", { reason: "startup" }],
    ...commands("mode terse|agent mine|mode-preview terse|mode-edit terse|mode-new other|mode-status|agent show"),
    ["branchChange", null],
    ["promptStart", { prompt: "Hello", forcedPrompt: "Forced" }],
    ["runStart", { systemPrompt: "Base", isForced: true }],
    ["refusedTools", ["read", "bash"]],
    ["watchCall", { name: "write", arguments: { path: "a.txt", content: "2\n" }, isHarmless: false }],
    ["watchCall", { name: "bash", arguments: { command: "sed -i s/a/b/ a.txt" }, isHarmless: false }],
    ["navigation", { at: 1, occasion: "tree" }],
    ["offerPlan", null],
    ["withdrawTools", null],
    ["dialog", { open: false }],
    ["sessionEnd", null],
  ],
  [
    ...commands(
      "chalin status|chalin doctor|chalin settings set routes.maxRetries 2|chalin agent copy scout|chalin agents review|chalin off|chalin trust|chalin",
    ),
    ["browse", null],
    ...["chalin agents mi", "chalin settings set rou", "mode t", "agent m"].map((line) => command(line, "complete")),
  ],
  [
    ["fitConversation", { messages: CONVERSATION, tokens: 120 }],
    ["composePrompt", { base: "Base", mode: { strategy: "append", text: "Brief." } }],
    ["checkPlan", ROUTE],
    ["mendArguments", { name: "chalin_route", arguments: { ...ROUTE, steps: JSON.stringify(ROUTE.steps) } }],
    ["parseAgent", { name: "mine.md", text: FILES[PATHS.agent] }],
    ["findFiles", { start: "/work/app", glob: "**/*.{txt,md}", inverts: false, most: 10 }],
    ["rankRecords", { query: "port", contents: ["The port is 3000.", SAYINGS.answer], limit: 2 }],
    ["digest", { type: "call", tool: "chalin_route", arguments: ROUTE }],
  ],
];
