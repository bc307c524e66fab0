// What the command line and the environment ask of an evaluation.
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { CHECKOUT } from "../../scripts/harness/sandbox.ts";
import { TaskError } from "../../scripts/shell.mjs";

const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];

const FLAGS = {
  bad: { type: "boolean" },
  only: { type: "string" },
  repeat: { type: "string" },
  retrieval: { type: "boolean" },
  words: { type: "boolean" },
  out: { type: "string" },
} as const;

/** What only some evaluators take. */
export type Extra = "only" | "repeat" | "retrieval" | "words" | "files";

export interface LiveModel {
  name: string;
  thinking?: string;
}

export interface Options {
  bad: boolean;
  /** The ids of the cases to run, if not all. */
  only?: string[];
  repeat?: number;
  retrieval: boolean;
  words: boolean;
  files: string[];
  out: string;
  /** Each named model at each named level. With none, the run is scripted. */
  models: LiveModel[];
  gates: string;
  stepDelayMs: number;
}

const list = (text = ""): string[] => text.split(",").flatMap((item) => item.trim() || []);

export const labelOf = ({ name, thinking }: LiveModel): string => (thinking ? `${name}:${thinking}` : name);

function whole(name: string, text: string | undefined, least: number, most: number): number | undefined {
  if (!text) return undefined;
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new TaskError(`${name} is "${text}". Use a whole number from ${least} to ${most}.`);
}

function liveModels(env: NodeJS.ProcessEnv): LiveModel[] {
  const [runner, names] = [env.PI_CHALIN_RUNNER?.trim(), list(env.PI_CHALIN_WORKFLOW_MODEL)];
  if (runner === "mock") return [];
  if (runner) throw new TaskError(`PI_CHALIN_RUNNER is "${runner}". Set it to mock, or leave it unset.`);
  const levels = list(env.PI_CHALIN_WORKFLOW_THINKING);
  const wrong = levels.find((level) => !THINKING_LEVELS.includes(level));
  if (wrong) throw new TaskError(`PI_CHALIN_WORKFLOW_THINKING has "${wrong}". Use ${THINKING_LEVELS.join(", ")}.`);
  return names.flatMap((name) => (levels.length > 0 ? levels.map((thinking) => ({ name, thinking })) : [{ name }]));
}

function parse(args: string[]): ReturnType<typeof parseArgs<{ options: typeof FLAGS; allowPositionals: true }>> {
  try {
    return parseArgs({ args, options: FLAGS, allowPositionals: true });
  } catch (error) {
    throw new TaskError(`${(error as Error).message.split(". ")[0]}. docs/reference/evaluators.md has the options.`);
  }
}

export function readOptions(args: string[], extras: Extra[], env: NodeJS.ProcessEnv): Options {
  const { values, positionals } = parse(args);
  const given = [...Object.keys(values), ...(positionals.length > 0 ? ["files"] : [])];
  const unfit = given.find((name) => !["bad", "out", ...extras].includes(name));
  if (unfit) throw new TaskError(`This evaluator takes no ${unfit === "files" ? unfit : `--${unfit}`}.`);
  if (values.bad && positionals.length > 0) throw new TaskError("--bad plays a run of its own. Leave out the files.");
  // npm runs a script in the checkout, wherever it was typed.
  const absolute = (path: string): string => resolve(env.INIT_CWD ?? "", path);
  return {
    bad: values.bad ?? false,
    only: values.only ? list(values.only) : undefined,
    repeat: whole("--repeat", values.repeat, 1, 100),
    retrieval: values.retrieval ?? false,
    words: values.words ?? false,
    files: positionals.map(absolute),
    out: values.out ? absolute(values.out) : resolve(CHECKOUT, ".pi-chalin/evals"),
    models: values.bad ? [] : liveModels(env),
    gates: env.PI_CHALIN_WORKFLOW_GATES ?? "",
    stepDelayMs: whole("PI_CHALIN_MOCK_STEP_DELAY_MS", env.PI_CHALIN_MOCK_STEP_DELAY_MS, 0, 10_000) ?? 0,
  };
}
