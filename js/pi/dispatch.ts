// Takes a step's call through Pi's dispatch, so that other extensions' hooks see it and its result.
//
// The hooks must see the user's paths and the model's own command, while the tool must get a worktree's
// paths and a sandbox around the command. Pi has no hook that is sure to come last. So the tool's
// `execute` is wrapped, and for an announced call it waits until the core has said what really runs.
import { AsyncLocalStorage } from "node:async_hooks";
import type { AgentToolResult, ExtensionAPI, ExtensionToolContext } from "@earendil-works/pi-coding-agent";
import type { LentTools } from "./lent-tools.ts";

export type Tool = ExtensionToolContext["tools"][number];
export type Result = AgentToolResult<unknown>;
type Execution = Parameters<Tool["execute"]>;

export interface Outcome {
  result: Result;
  isError: boolean;
}

/** The call of one of Chalin's tools, through which its steps' calls are dispatched. */
export interface Parent {
  id: string;
  ctx: ExtensionToolContext;
}

/** A call that the hooks have let through, and that waits for its result. */
export interface HeldCall {
  id: string;
  /** The call's arguments, as the hooks have left them. */
  arguments: unknown;
  /** Runs the tool that Pi would have run. */
  execute: Tool["execute"];
  onUpdate: Execution[3];
  /** Hands the result to the hooks. */
  finish(result: Promise<Result>): Promise<Outcome>;
}

interface Announcement {
  name: string;
  parent: Parent;
  endLoan(): void;
  /** Set if Pi has replaced its tools since this one was wrapped. */
  isStale: boolean;
  hold(execute: Tool["execute"], execution: Execution): Promise<Result>;
}

const MAX_ATTEMPTS = 3;

export class Dispatch {
  readonly #lent: LentTools;
  /** Null in a call that is dispatched as it is. */
  readonly #current = new AsyncLocalStorage<Announcement | null>();
  readonly #byCallId = new Map<string, Announcement>();
  readonly #parents = new Set<string>();
  readonly #wrapped = new WeakSet<Tool>();

  constructor(pi: ExtensionAPI, lent: LentTools) {
    this.#lent = lent;
    pi.on("tool_call", ({ toolName, toolCallId, parentToolCallId }) => {
      const reason = this.#whyBlocked(toolName, toolCallId, parentToolCallId);
      return reason ? { block: true, reason } : undefined;
    });
  }

  /** Nothing if Pi cannot dispatch that tool, and an outcome if the call got no further than the hooks. */
  async announce(
    parent: Parent,
    name: string,
    args: unknown,
    signal: AbortSignal,
  ): Promise<HeldCall | Outcome | undefined> {
    this.#parents.add(parent.id);
    for (let attempt = 1; ; attempt++) {
      const find = () => parent.ctx.tools.find((tool) => tool.name === name);
      const endLoan = find() && !this.#lent.names().includes(name) ? () => {} : this.#lent.lend(name);
      try {
        const tool = find();
        if (!tool) return undefined;
        this.#wrap(tool);
        const held = Promise.withResolvers<HeldCall>();
        const result = Promise.withResolvers<Result>();
        const announcement: Announcement = {
          name,
          parent,
          endLoan,
          isStale: false,
          hold(execute, [id, admitted, , onUpdate]) {
            const finish = (own: Promise<Result>) => {
              own.then(result.resolve, result.reject);
              return outcome;
            };
            const abort = () => result.reject(signal.reason);
            if (signal.aborted) abort();
            signal.addEventListener("abort", abort, { once: true });
            held.resolve({ id, arguments: admitted, execute, onUpdate, finish });
            // The signal outlives the call, and its listener would keep the result in memory.
            return result.promise.finally(() => signal.removeEventListener("abort", abort));
          },
        };
        const outcome: Promise<Outcome> = this.#current
          .run(announcement, () => parent.ctx.executeTool(name, args, { signal }))
          .finally(() => this.#forget(announcement));
        const first = await Promise.race([held.promise, outcome]);
        if (!announcement.isStale || attempt === MAX_ATTEMPTS) return first;
      } finally {
        endLoan();
      }
    }
  }

  /** For a call that runs just as the hooks see it. */
  run({ ctx }: Parent, name: string, args: unknown, signal: AbortSignal, onUpdate: () => void): Promise<Outcome> {
    return this.#current.run(null, () => ctx.executeTool(name, args, { signal, onUpdate }));
  }

  /** An announced call that reached its tool unwrapped would run in the user's tree, with no sandbox. */
  #whyBlocked(name: string, id: string, parentId: string | undefined): string | undefined {
    // Some providers use an id again, and the ids of a script's calls then come again too.
    this.#parents.delete(id);
    const announcement = this.#current.getStore();
    if (announcement === null) return undefined;
    if (!announcement || announcement.parent.id !== parentId || announcement.name !== name) {
      if (parentId !== undefined && this.#parents.has(parentId)) return "Chalin has lost track of this call.";
      return this.#lent.names().includes(name) ? `Tool ${name} not found` : undefined;
    }
    const tool = announcement.parent.ctx.tools.find((candidate) => candidate.name === name);
    announcement.isStale = !tool || !this.#wrapped.has(tool);
    announcement.endLoan();
    this.#byCallId.set(id, announcement);
    return announcement.isStale ? "Pi has replaced the tool while this call was under way. Try again." : undefined;
  }

  #forget(announcement: Announcement): void {
    for (const [id, other] of this.#byCallId) if (other === announcement) this.#byCallId.delete(id);
  }

  #wrap(tool: Tool): void {
    if (this.#wrapped.has(tool)) return;
    const execute = tool.execute.bind(tool);
    tool.execute = (...execution) =>
      this.#byCallId.get(execution[0])?.hold(execute, execution) ?? execute(...execution);
    this.#wrapped.add(tool);
  }
}
