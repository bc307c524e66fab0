// What a scripted model says in an evaluation.
import { setTimeout as sleep } from "node:timers/promises";
import { type Reply, type Script, type Seen, taskOf } from "../../scripts/harness/model-server.ts";

/** Replies in order, or a function of the request and of how many replies came before it. */
export type Part = Reply[] | ((turn: number, request: Seen) => Reply | undefined | Promise<Reply>);

export interface Play {
  primary: Part;
  /** By each step's task. */
  steps?: Record<string, Part>;
  /** The step that chooses between attempts, whose task is Chalin's own. */
  picker?: Part;
}

export const call = (tool: string, args: object): Reply => ({ calls: [[tool, args]] });
export const bash = (command: string): Reply => call("bash", { command });
export const route = (task: string, topology: string, steps: object[], more: object = {}): Reply =>
  call("chalin_route", { task, topology, steps, ...more });
export const reads = (paths: string[]): Reply => ({ calls: paths.map((path) => ["read", { path }]) });
export const silence = (): Promise<Reply> => new Promise(() => {});

export function scriptOf({ primary, steps = {}, picker = [] }: Play, stepDelayMs: number): Script {
  return async (request) => {
    const task = taskOf(request);
    const unnamed = request.opening.includes("# Candidate") ? picker : [];
    const part = task === undefined ? primary : (steps[task] ?? unnamed);
    const turn = request.messages.filter((message) => message.role === "assistant").length;
    if (task !== undefined) await sleep(stepDelayMs);
    const reply = await (typeof part === "function" ? part(turn, request) : part[turn]);
    return reply ?? { status: 400, text: `The script has no reply ${turn + 1} for ${task ?? "the primary agent"}.` };
  };
}
