// Runs one evaluator, or all. These scripts only observe: evals/judge scores what they saw.
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "../../scripts/harness/sandbox.ts";
import { say, TaskError } from "../../scripts/shell.mjs";
import { completion } from "./completion.ts";
import { long, resumeSession } from "./interrupted.ts";
import { memory } from "./memory.ts";
import { mutation } from "./mutation.ts";
import { type Extra, type LiveModel, labelOf, type Options, readOptions } from "./options.ts";
import { orchestration } from "./orchestration.ts";
import { inProject } from "./project.ts";
import { quality } from "./quality.ts";
import { trace, trajectory } from "./recorded.ts";
import { workflow } from "./workflow.ts";

interface Evaluator {
  observe(options: Options): Promise<object>;
  extras: Extra[];
  /** The models that it can run with, if not only a scripted one. */
  takes?: "no model" | "a live model" | "live models";
}

interface Report {
  passed: boolean;
}

const EVALUATORS: Record<string, Evaluator> = {
  orchestration: { observe: orchestration, extras: ["only"], takes: "a live model" },
  memory: { observe: memory, extras: ["retrieval", "words"], takes: "no model" },
  trace: { observe: trace, extras: ["files"] },
  trajectory: { observe: trajectory, extras: ["files"] },
  mutation: { observe: mutation, extras: [] },
  quality: { observe: quality, extras: ["only"], takes: "a live model" },
  workflow: { observe: (options) => workflow(options, 1), extras: ["only", "repeat"], takes: "a live model" },
  "workflow-matrix": { observe: (options) => workflow(options, 3), extras: ["only", "repeat"], takes: "live models" },
  completion: { observe: completion, extras: ["only"], takes: "a live model" },
  long: { observe: long, extras: [] },
  "resume-session": { observe: resumeSession, extras: [] },
  all: { observe: all, extras: [] },
};

async function all(options: Options): Promise<Report[]> {
  const reports: Report[] = [];
  for (const [name, evaluator] of Object.entries(EVALUATORS)) {
    if (name !== "all" && name !== "workflow-matrix") reports.push(await evaluate(name, evaluator, options));
  }
  return reports;
}

/** Gives what the judge printed. */
function judge(...args: string[]): string {
  const command = ["run", "--locked", "--quiet", "--example", "judge", "--", ...args];
  const { status, stdout, stderr, error } = spawnSync("cargo", command, {
    cwd: CHECKOUT,
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
  if (status !== 0 && status !== 1) throw new TaskError(error?.message ?? stderr.trim());
  return stdout;
}

/** Or a wrong name or a missing key would be reported as a model that fails every case. */
async function tryModel(live: LiveModel): Promise<void> {
  say(`trying ${labelOf(live)}`);
  const { session, stderr, timedOut } = await inProject(
    { files: {}, live, play: { primary: [] }, stepDelayMs: 0 },
    (project) => project.ask("Reply with OK.", { bare: true }),
  );
  const messages = session
    .split("\n")
    .map((line): { stopReason?: string; errorMessage?: string } | undefined => JSON.parse(line || "{}").message);
  const last = messages.findLast((message) => message?.stopReason);
  if (last?.stopReason === "stop") return;
  const cause = timedOut ? "it timed out" : (last?.errorMessage ?? stderr.trim());
  throw new TaskError(
    `${labelOf(live)} does not answer: ${cause}\nCheck PI_CHALIN_WORKFLOW_MODEL against \`pi --list-models\`.`,
  );
}

async function sourceOf(name: string, { takes }: Evaluator, { bad, files, models, gates }: Options): Promise<object> {
  if (name === "all") return { kind: "summary" };
  if (files.length > 0) return { kind: "recorded" };
  if (takes === "no model" && !bad) return { kind: "noModel" };
  if (!takes || models.length === 0) return { kind: "scripted", bad };
  if (takes === "a live model" && models.length > 1)
    throw new TaskError("Name one model and one thinking level, or use `npm run eval:workflow:matrix`.");
  // Before any money is spent.
  judge("--gates", gates);
  for (const model of models) await tryModel(model);
  return { kind: "live", models: models.map(labelOf) };
}

async function evaluate(name: string, evaluator: Evaluator, options: Options): Promise<Report> {
  say(`evaluating ${name}`);
  const source = await sourceOf(name, evaluator, options);
  const gates = "models" in source ? options.gates : "";
  const stem = join(options.out, `${name}-${new Date().toISOString().replaceAll(/[-:.]/g, "")}`);
  const observed = await evaluator.observe(options);
  mkdirSync(options.out, { recursive: true });
  writeFileSync(`${stem}.observed.json`, JSON.stringify({ evaluator: name, source, gates, observed }));
  say("judging");
  process.stdout.write(judge(`${stem}.observed.json`));
  say(`written to ${stem}.json and .txt`);
  return JSON.parse(readFileSync(`${stem}.json`, "utf8"));
}

try {
  const [name = "", ...args] = process.argv.slice(2);
  const evaluator = EVALUATORS[name];
  if (!evaluator)
    throw new TaskError(`Unknown evaluator "${name}". Evaluators: ${Object.keys(EVALUATORS).join(", ")}.`);
  const { passed } = await evaluate(name, evaluator, readOptions(args, evaluator.extras, process.env));
  process.exitCode = passed ? 0 : 1;
} catch (error) {
  if (!(error instanceof TaskError)) throw error;
  say(error.message);
  process.exitCode = 2;
}
