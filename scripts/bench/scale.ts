// The usual size of each job and about ten times that, in real Pi. Neither time nor memory may grow
// faster than the work.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { headless } from "../harness/headless.ts";
import type { Script } from "../harness/model-server.ts";
import { scriptedSteps } from "../harness/scripted-steps.ts";
import { chalin } from "./contenders.ts";
import { conversation } from "./conversation.ts";
import { judge, median, time, whole } from "./figures.ts";
import { expect, type FreshPi, inPi, type Setting } from "./fresh-pi.ts";
import { peakGrowth } from "./resident.ts";

const SAMPLES = 3;
/** Below this, growth in memory is the garbage collector's whim. */
const LEAST_MEGABYTES = 10;
const PROMPT = "Run the benchmark.";

interface Job extends Partial<Setting> {
  /** The part that is measured. */
  run(fresh: FreshPi): Promise<void>;
}

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

const routeOf = (steps: object[], child: Script): Job => ({
  script: (request) => {
    if (request.opening !== PROMPT) return child(request);
    const route = { task: "Benchmark", topology: "parallel", steps };
    return request.turn === 0 ? { calls: [["chalin_route", route]] } : { text: "Done." };
  },
  run: async ({ pi }) => expect(await pi.prompt(PROMPT), "Route complete"),
});

const manySteps = (count: number) =>
  routeOf(
    upTo(count).map((index) => ({ agent: "delegate", task: `Report number ${index}.` })),
    () => ({ text: "Reported." }),
  );

const longStep = (turns: number): Job => ({
  ...routeOf([{ agent: "delegate", task: "Read every file." }], ({ turn }) =>
    turn < turns ? { calls: [["read", { path: `file-${turn}.txt` }]] } : { text: "All are read." },
  ),
  prepare(sandbox) {
    sandbox.write(Object.fromEntries(upTo(turns).map((at) => [`file-${at}.txt`, `Line of file ${at}.\n`.repeat(10)])));
    sandbox.write({ "../home/.pi/chalin/config.json": { "budget.stepScale": 20 } });
  },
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

const JOBS: [name: string, usual: number, large: number, job: (size: number) => Job][] = [
  ["parallel steps", 8, 64, manySteps],
  ["turns of a step", 30, 300, longStep],
  ["stored runs", 100, 1_000, storedRuns],
  ["agent files", 400, 4_000, agentFiles],
  ["MB of conversation", 10, 100, longConversation],
];

const extension = chalin.install();

async function measure({ script = () => ({ text: "Done." }), args = [], prepare, run }: Job): Promise<number[]> {
  const [times, peaks]: [number[], number[]] = [[], []];
  for (let sample = 0; sample < SAMPLES; sample++) {
    await inPi({ script, args: [...extension, ...args], prepare }, async (fresh) => {
      peaks.push(await peakGrowth(fresh.pi, async () => times.push(await time(() => run(fresh)))));
    });
  }
  return [median(times), median(peaks)];
}

console.log(`\nTen times the usual size: time, and peak memory above idle; median of ${SAMPLES}`);
for (const [name, usual, large, job] of JOBS) {
  const [[ms = 0, mb = 0], [largeMs = 0, largeMb = 0]] = [await measure(job(usual)), await measure(job(large))];
  const growth = Math.max(largeMs / ms, largeMb / Math.max(mb, LEAST_MEGABYTES));
  judge(
    `${whole(usual)} and ${whole(large)} ${name}: ${whole(ms)} and ${whole(largeMs)} ms, ${whole(mb)} and ${whole(largeMb)} MB`,
    growth <= large / usual,
  );
}
