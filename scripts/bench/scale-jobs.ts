// The jobs that `scale.ts` measures. Each checks that its work was really done.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { headless } from "../harness/headless.ts";
import { type Reply, type Script, taskOf } from "../harness/model-server.ts";
import type { Sandbox } from "../harness/sandbox.ts";
import { scriptedSteps } from "../harness/scripted-steps.ts";
import { conversation } from "./conversation.ts";
import { expect, type FreshPi, type Setting } from "./fresh-pi.ts";

const PROMPT = "Run the benchmark.";
/** The most that one step may have. A larger job has more steps. */
const [MOST_FIX_ROUNDS, MOST_ATTEMPTS] = [5, 4];

export interface Job extends Partial<Setting> {
  /** The part that is measured. */
  run(fresh: FreshPi): Promise<void>;
}

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

const routeOf = (steps: object[], child: Script, topology = "parallel"): Job => ({
  script: (request) => {
    if (request.opening !== PROMPT) return child(request);
    const route = { task: "Benchmark", topology, steps };
    return request.turn === 0 ? { calls: [["chalin_route", route]] } : { text: "Done." };
  },
  run: async ({ pi }) => expect(await pi.prompt(PROMPT), "Route complete"),
});

const manySteps = (count: number) =>
  routeOf(
    upTo(count).map((index) => ({ agent: "delegate", task: `Report number ${index}.` })),
    () => ({ text: "Reported." }),
  );

const readingInTurns =
  (turns: number): Script =>
  ({ turn }) =>
    turn < turns ? { calls: [["read", { path: `file-${turn}.txt` }]] } : { text: "All are read." };

const filesToRead = (count: number) => (sandbox: Sandbox) => {
  sandbox.write(Object.fromEntries(upTo(count).map((at) => [`file-${at}.txt`, `Line of file ${at}.\n`.repeat(10)])));
  sandbox.write({ "../home/.pi/chalin/config.json": { "budget.stepScale": 20 } });
};

const longStep = (turns: number): Job => ({
  ...routeOf([{ agent: "delegate", task: "Read every file." }], readingInTurns(turns)),
  prepare: filesToRead(turns),
});

/** The same turns by Pi's own agent without Chalin, which shows what Pi's client takes for such requests. */
export const longPromptInBarePi = (turns: number): Job => ({
  script: readingInTurns(turns),
  prepare: filesToRead(turns),
  run: async ({ pi }) => expect(await pi.prompt(PROMPT), "All are read."),
});

const storedRuns = (count: number): Job => ({
  async prepare(sandbox) {
    const core = await headless(sandbox.project, sandbox.home, scriptedSteps(sandbox.project));
    await core.command("run reviewer $ git log");
    await core.close();
    const folder = sandbox.privateFile("runs");
    const [file = ""] = readdirSync(folder).filter((name) => name.endsWith(".jsonl"));
    const journal = readFileSync(join(folder, file), "utf8");
    sandbox.write(Object.fromEntries(upTo(count - 1).map((at) => [`${folder}/${at}-${file}`, journal])));
  },
  async run({ pi }) {
    await pi.prompt(PROMPT);
    expect(await pi.prompt("/chalin status"), "Chalin");
    expect(await pi.prompt("/chalin clean 0 --yes"), `Removed ${count} runs`);
  },
});

const agentFiles = (count: number): Job => ({
  ...routeOf([{ agent: `expert-${count - 1}`, task: "Report." }], () => ({ text: "Reported." })),
  prepare(sandbox) {
    const body = "Look closely, and say what you find.\n".repeat(150);
    const file = (at: number) => `---\ndescription: Knows subject ${at}\ntools: read, grep\n---\n${body}`;
    sandbox.write(Object.fromEntries(upTo(count).map((at) => [`../home/.pi/agent/agents/expert-${at}.md`, file(at)])));
  },
});

const longConversation = (megabytes: number): Job => ({
  args: ["--session", "../session.jsonl"],
  prepare(sandbox) {
    const timestamp = new Date().toISOString();
    const usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, totalTokens: 0, cost: { total: 0 } };
    const reply = { provider: "scripted", model: "main", api: "openai-completions", stopReason: "toolUse", usage };
    const entries = conversation(megabytes, 2_000).map((message, at) => ({
      type: "message",
      id: `m${at}`,
      parentId: at === 0 ? null : `m${at - 1}`,
      timestamp,
      message: message.role === "assistant" ? { ...message, ...reply } : message,
    }));
    const lines = [{ type: "session", version: 3, id: "long", timestamp, cwd: sandbox.project }, ...entries];
    sandbox.write({
      "../session.jsonl": lines.map((line) => `${JSON.stringify(line)}\n`).join(""),
      "../home/.pi/agent/bpx-consult.json": { feedbackMode: "show" },
    });
  },
  async run({ pi, server }) {
    await pi.prompt("/consult solo Is this going well?");
    await pi.waitFor((record) => String(record.message).includes("Done."));
    expect(server.requests, "I will read the next file.");
  },
});

const write = (path: string, content: string): Reply => ({ calls: [["write", { path, content }]] });

/** A route with writers, after which each of `files` must have the text `wanted`. */
function writing(route: Job, files: string[], wanted: string): Job {
  return {
    ...route,
    args: ["--chalin-approve", "high"],
    async run(fresh) {
      await route.run(fresh);
      for (const file of files) expect(readFileSync(join(fresh.sandbox.project, file), "utf8"), wanted);
    },
  };
}

/** Each reviewer sends its writer back as often as it may. A step's task is the name of its file. */
function fixRounds(count: number): Job {
  const files = upTo(count / MOST_FIX_ROUNDS).map((at) => `part-${at}.txt`);
  const steps = files.flatMap((task, at) => [
    { id: `writer-${at}`, agent: "worker", task },
    { id: `reviewer-${at}`, agent: "reviewer", task, after: [`writer-${at}`], fixRounds: MOST_FIX_ROUNDS },
  ]);
  const child: Script = (request) => {
    const round = request.messages.filter(({ role }) => role === "user").length - 1;
    if (request.opening.includes("# Your verdict"))
      return { text: `Round ${round}.\nVerdict: ${round < MOST_FIX_ROUNDS ? "changes" : "approve"}\nStep: done` };
    return request.turn === 0 ? write(`${taskOf(request)}`, `round ${round}\n`) : { text: "Written." };
  };
  return writing(routeOf(steps, child, "dag"), files, `round ${MOST_FIX_ROUNDS}`);
}

/** Each attempt writes its own number, and the one that wrote 2 is picked. */
function attempts(count: number): Job {
  const files = upTo(count / MOST_ATTEMPTS).map((at) => `part-${at}.txt`);
  const child: Script = (request) => {
    const [, ...candidates] = request.opening.split("# Candidate ");
    const best = candidates.find((candidate) => candidate.includes("+attempt 2"));
    if (best) return { text: `Pick: ${best[0]}\nStep: done` };
    const number = request.opening.match(/You are attempt (\d)/)?.[1];
    return request.turn === 0 ? write(`${taskOf(request)}`, `attempt ${number}\n`) : { text: "Written." };
  };
  const steps = files.map((task) => ({ agent: "worker", task, attempts: MOST_ATTEMPTS }));
  return writing(routeOf(steps, child, "chain"), files, "attempt 2");
}

/** Each prompt has the primary agent change one file. Then all of them are rewound. */
const checkpoints = (count: number): Job => ({
  script: ({ turn, last }) => (turn === 0 ? write("notes.txt", `${last}\n`) : { text: "Written." }),
  prepare: (sandbox) => sandbox.write({ "notes.txt": "As it began.\n" }),
  async run({ pi, sandbox }) {
    const notes = () => readFileSync(join(sandbox.project, "notes.txt"), "utf8");
    for (const at of upTo(count)) await pi.prompt(`Write note ${at}.`);
    expect(notes(), `Write note ${count - 1}.`);
    await pi.prompt(`/chalin rewind ${count}`);
    expect(notes(), "As it began.");
  },
});

/** With the sandbox required, no command runs outside it. */
const sandboxedCommands = (count: number): Job => ({
  ...writing(
    routeOf([{ agent: "worker", task: "Run every command." }], ({ turn }) =>
      turn < count ? { calls: [["bash", { command: `sh note.sh ${turn}` }]] } : { text: "All have run." },
    ),
    ["notes.txt"],
    upTo(count).join(" "),
  ),
  prepare: (sandbox) =>
    sandbox.write({
      "note.sh": 'printf "%s " "$1" >> notes.txt\n',
      "../home/.pi/chalin/config.json": { "safety.sandbox": "required", "budget.stepScale": 20 },
    }),
});

export const JOBS: [name: string, usual: number, large: number, job: (size: number) => Job][] = [
  ["parallel steps", 8, 64, manySteps],
  ["turns of a step", 30, 300, longStep],
  ["stored runs", 100, 1_000, storedRuns],
  ["agent files", 400, 4_000, agentFiles],
  ["MB of conversation", 10, 100, longConversation],
  // Two writers at least, so that both sizes work in worktrees.
  ["fix rounds", 10, 100, fixRounds],
  ["attempts", 4, 40, attempts],
  ["checkpoints", 10, 100, checkpoints],
  ["commands in the sandbox", 20, 200, sandboxedCommands],
];
