// The user's prompts among the agent's messages, and going back to before one. A message's time serves as its id.
import type { Agent, AgentMessage } from "@earendil-works/pi-agent-core";
import { startOfPrompt } from "../core/prompt-text.ts";
import type { SessionPrompt } from "../core/protocol.ts";
import type { Ports } from "../core/types.ts";
import { entriesIn, entry, userText } from "./agent-messages.ts";

/** The entry with the prompts that a rewind has cut off. Their changes may still be in the files. */
const LEFT_BEHIND = "chalin-left-prompts";

const idOf = (message: AgentMessage) => `${message.role === "user" ? "u" : "e"}${message.timestamp}`;

function promptsIn(messages: AgentMessage[], customType?: string): SessionPrompt[] {
  const prompts: SessionPrompt[] = [];
  let at = 0;
  for (const message of messages) {
    // A message that was queued has the time at which it was typed.
    at = Math.max(at, Math.floor(message.timestamp) || 0);
    const [own] = entriesIn([message]);
    if (own?.customType === LEFT_BEHIND) prompts.push(...(own.data as SessionPrompt[]));
    if (message.role !== "user" && (!own || own.customType !== customType)) continue;
    const text = startOfPrompt(own ? (own.data as { text?: unknown } | null)?.text : userText(message));
    prompts.push({ id: idOf(message), at, text, isEntry: own !== undefined, isOnBranch: true });
  }
  return prompts;
}

export function promptPorts(
  { state }: Agent,
  onRewind: (prompt: string) => Promise<void>,
): Pick<Ports, "session.prompts" | "session.goBack"> {
  let entryType: string | undefined;
  return {
    "session.prompts"({ customType, onlyLatest }) {
      entryType = customType;
      const prompts = promptsIn(state.messages, customType);
      return onlyLatest ? prompts.filter((prompt) => prompt.isOnBranch).slice(-1) : prompts;
    },
    async "session.goBack"({ id }) {
      const position = state.messages.findIndex((message) => idOf(message) === id);
      if (position < 0 || state.isStreaming) return false;
      const cut = state.messages.slice(position);
      const left = promptsIn(cut, entryType).map((prompt) => ({ ...prompt, text: "", isOnBranch: false }));
      state.messages = [...state.messages.slice(0, position), entry(LEFT_BEHIND, left)];
      await onRewind(userText(cut[0]));
      return true;
    },
  };
}
