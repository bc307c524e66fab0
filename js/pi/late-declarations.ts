// Keeps a tool's declaration out of requests until the core declares it, and then puts it at that point of the
// conversation, so that the provider's cache holds. The tool is active all along, and a call of it works.
import type { Tool } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type Messages, withoutTools } from "./declared-tools.ts";

const ENTRY_TYPE = "chalin-tools-declared";

interface Declaration {
  tools: string[];
  at: number;
}

/** The session's latest entry has this, so that a resumed session sends the same requests. */
interface Declarations {
  withheld: string[];
  later: Declaration[];
}

export interface LateDeclarations {
  /** Pi sends a forced prompt with all tools at its head, where a later one would cost the cache. */
  isPromptForced: boolean;
}

export function declareLate(pi: ExtensionAPI, undeclared: () => string[]): LateDeclarations {
  const state: LateDeclarations = { isPromptForced: false };
  let known: Declarations | undefined;

  pi.on("context_with_system", ({ messages }, ctx) => {
    known ??= stored(ctx);
    const waiting = state.isPromptForced ? [] : undeclared();
    // What a model has been told of once is not taken away again.
    const isFirstRequest = !known && !messages.some((message) => message.role === "assistant");
    const due = known?.withheld.filter((name) => !waiting.includes(name)) ?? [];
    if (isFirstRequest && waiting.length > 0) {
      known = { withheld: waiting, later: [] };
      pi.appendEntry(ENTRY_TYPE, known);
    } else if (known && due.length > 0) {
      const withheld = known.withheld.filter((name) => waiting.includes(name));
      known = { withheld, later: [...known.later, { tools: due, at: Date.now() }] };
      pi.appendEntry(ENTRY_TYPE, known);
    }
    known ??= { withheld: [], later: [] };
    if (known.withheld.length === 0 && known.later.length === 0) return undefined;
    return { messages: known.later.reduce(withMoved, withoutTools(messages, known.withheld)) };
  });
  return state;
}

function stored(ctx: ExtensionContext): Declarations | undefined {
  const entry = ctx.sessionManager.getEntries().findLast((it) => it.type === "custom" && it.customType === ENTRY_TYPE);
  return entry?.type === "custom" ? (entry.data as Declarations) : undefined;
}

/** Declares the tools just before the first reply that could use them. */
function withMoved(messages: Messages, { tools, at }: Declaration): Messages {
  const reply = messages.findIndex((message) => message.role === "assistant" && message.timestamp >= at);
  const earlier = reply < 0 ? messages : messages.slice(0, reply);
  const active = new Map<string, Tool>();
  for (const message of earlier) {
    if (message.role !== "system") continue;
    for (const { name } of message.toolsRemoved ?? []) active.delete(name);
    for (const tool of message.toolsAdded ?? []) active.set(tool.name, tool);
  }
  const toolsAdded = tools.flatMap((name) => active.get(name) ?? []);
  const added: Messages = toolsAdded.length > 0 ? [{ role: "system", content: "", toolsAdded, timestamp: at }] : [];
  return [...withoutTools(earlier, tools), ...added, ...messages.slice(earlier.length)];
}
