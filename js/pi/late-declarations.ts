// Keeps a tool's declaration out of requests until the core declares it, and then puts it at that point of the
// conversation, so that the provider's cache holds. The tool is active all along, and a call of it works.
import type { Tool } from "@earendil-works/pi-ai";
import type { ContextWithSystemEvent, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";

const ENTRY_TYPE = "chalin-tools-declared";

type Messages = ContextWithSystemEvent["messages"];

/** Stored in the session, so that a resumed one sends the same requests. */
interface Declaration {
  tools: string[];
  at: number;
}

export interface LateDeclarations {
  /** Pi sends a forced prompt with all tools at its head, where a later one would cost the cache. */
  isPromptForced: boolean;
}

export function declareLate(pi: ExtensionAPI, undeclared: () => string[]): LateDeclarations {
  const state: LateDeclarations = { isPromptForced: false };
  let declarations: Declaration[] | undefined;
  let withheld: string[] = [];

  pi.on("context_with_system", ({ messages }, ctx) => {
    declarations ??= storedDeclarations(ctx);
    const declared = declarations.flatMap(({ tools }) => tools);
    const waiting = state.isPromptForced ? [] : undeclared().filter((name) => !declared.includes(name));
    const due = withheld.filter((name) => !waiting.includes(name));
    withheld = waiting;
    if (due.length > 0) {
      const declaration = { tools: due, at: Date.now() };
      declarations.push(declaration);
      pi.appendEntry(ENTRY_TYPE, declaration);
    }
    if (waiting.length === 0 && declarations.length === 0) return undefined;
    return { messages: declarations.reduce(withMoved, without(messages, waiting)) };
  });
  return state;
}

function storedDeclarations(ctx: ExtensionContext): Declaration[] {
  const entries = ctx.sessionManager.getEntries();
  const stored = entries.flatMap((it) => (it.type === "custom" && it.customType === ENTRY_TYPE ? [it.data] : []));
  return stored.filter((it): it is Declaration => Array.isArray((it as Partial<Declaration> | undefined)?.tools));
}

function without(messages: Messages, names: string[]): Messages {
  const others = <Named extends { name: string }>(tools: Named[] = []) => {
    const kept = tools.filter((tool) => !names.includes(tool.name));
    return kept.length > 0 ? kept : undefined;
  };
  return messages.map((message) =>
    message.role === "system"
      ? { ...message, toolsAdded: others(message.toolsAdded), toolsRemoved: others(message.toolsRemoved) }
      : message,
  );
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
  return [...without(earlier, tools), ...added, ...messages.slice(earlier.length)];
}
