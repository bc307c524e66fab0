// Shows the core the primary agent's calls and the user's moves in the session, and lets it take the conversation back.
import type {
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionContext,
  SessionEntry,
} from "@earendil-works/pi-coding-agent";
import { startOfPrompt, typedText } from "../core/prompt-text.ts";
import type { Navigation, SessionPrompt } from "../core/protocol.ts";
import type { Runtime } from "../core/runtime.ts";
import type { Ports } from "../core/types.ts";
import { type Ending, WatchedCall } from "../core/watched-call.ts";
import type { StartUp } from "./start-up.ts";

interface CheckpointHost {
  runtime: Runtime;
  startUp: StartUp;
  ports(ctx: ExtensionContext): Partial<Ports>;
  /** Whether this is the id of a call of Chalin's own tools, or of one that its steps have made. */
  isWithinOwnCall(id: string): boolean;
}

export function watchChanges(pi: ExtensionAPI, { runtime, startUp, ports, isWithinOwnCall }: CheckpointHost): void {
  const open = new Map<string, WatchedCall>();
  /** The open calls that are not known to have begun to run. */
  const waiting = new Set<WatchedCall>();
  let target = "";

  pi.on("tool_call", async ({ toolName: name, toolCallId, parentToolCallId, input }, ctx) => {
    if (parentToolCallId !== undefined && isWithinOwnCall(parentToolCallId)) return;
    if (await startUp.failure()) return;
    const tool = pi.getAllTools().find((it) => it.name === name);
    const isHarmless = tool?.annotations?.readOnlyHint === true || tool?.reachesTools !== undefined;
    const call = new WatchedCall((own) =>
      runtime.call("watchCall", { name, arguments: input, isHarmless }, { ...ports(ctx), ...own }),
    );
    // Some providers use an id again.
    end(toolCallId, "ended");
    open.set(toolCallId, call);
    await call.released;
    waiting.add(call);
  });

  function end(id: string, ending: Ending): void {
    const call = open.get(id);
    if (!call) return;
    call.end(ending);
    open.delete(id);
    waiting.delete(call);
  }

  pi.on("tool_execution_update", ({ toolCallId }) => {
    const call = open.get(toolCallId);
    if (call) waiting.delete(call);
  });
  pi.on("ui_prompt_end", () => {
    for (const call of waiting) call.noteWait();
  });
  pi.on("tool_result", ({ toolCallId, isError }) => end(toolCallId, isError ? "failed" : "ended"));
  // A call that is blocked gets this event alone.
  pi.on("tool_execution_end", ({ toolCallId }) => end(toolCallId, "notRun"));
  pi.on("agent_end", () => {
    for (const id of [...open.keys()]) end(id, "ended");
  });

  const navigated = async (ctx: ExtensionContext, point: SessionEntry | undefined, occasion: Navigation) => {
    if (await startUp.failure()) return;
    await runtime.call("navigation", { at: point ? Date.parse(point.timestamp) : 0, occasion }, ports(ctx));
  };
  pi.on("session_before_tree", ({ preparation }) => {
    target = preparation.targetId;
  });
  pi.on("session_tree", (_event, ctx) => {
    const entry = ctx.sessionManager.getEntry(target);
    // Pi goes to just before a custom message, which may be the news of a change.
    const point = entry?.type === "custom_message" ? ctx.sessionManager.getEntry(entry.parentId ?? "") : entry;
    return navigated(ctx, point, "tree");
  });
  // Before the fork, since the new session lacks the prompts whose changes are to go.
  pi.on("session_before_fork", async ({ entryId, position }, ctx) => {
    const isClone = position === "at" && entryId === ctx.sessionManager.getLeafId();
    if (!isClone) await navigated(ctx, ctx.sessionManager.getEntry(entryId), "beforeFork");
  });
  pi.on("session_start", async ({ reason }, ctx) => {
    if (reason === "fork") await navigated(ctx, ctx.sessionManager.getLeafEntry(), "afterFork");
  });
}

export function userTextOf(entry: SessionEntry | undefined): string | undefined {
  if (entry?.type !== "message" || entry.message.role !== "user") return undefined;
  return typedText(entry.message);
}

export function promptPorts(ctx: ExtensionContext): Pick<Ports, "session.prompts" | "session.goBack"> {
  return {
    "session.prompts"({ customType, onlyLatest }) {
      const branch = ctx.sessionManager.getBranch();
      const isPrompt = (entry: SessionEntry) =>
        entry.type === "custom"
          ? entry.customType === customType
          : entry.type === "message" && entry.message.role === "user";
      const onBranch = branch.filter(isPrompt);
      const ids = new Set(onBranch.map((entry) => entry.id));
      const wanted = onlyLatest ? onBranch.slice(-1) : ctx.sessionManager.getEntries().filter(isPrompt);
      return wanted.map((entry): SessionPrompt => {
        const text = entry.type === "custom" ? (entry.data as { text?: unknown } | undefined)?.text : userTextOf(entry);
        return {
          id: entry.id,
          at: Date.parse(entry.timestamp) || 0,
          text: startOfPrompt(text),
          isEntry: entry.type === "custom",
          isOnBranch: ids.has(entry.id),
        };
      });
    },
    async "session.goBack"({ id }) {
      const text = userTextOf(ctx.sessionManager.getEntry(id));
      const { cancelled } = await (ctx as ExtensionCommandContext).navigateTree(id);
      // In the terminal, Pi does this itself.
      if (!cancelled && text && ctx.mode !== "tui") ctx.ui.setEditorText(text);
      return !cancelled;
    },
  };
}
