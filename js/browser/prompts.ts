// The user's prompts among the agent's messages, and going back to before one. A message's time serves as its id.
import type { Agent, AgentMessage } from "@earendil-works/pi-agent-core";
import type { SessionPrompt } from "../core/protocol.ts";
import type { Ports } from "../core/types.ts";
import { entriesIn, userText } from "./agent-messages.ts";

const PROMPT_CHARACTERS = 2000;

const idOf = (message: AgentMessage) => `${message.role === "user" ? "u" : "e"}${message.timestamp}`;

export function promptPorts(
  { state }: Agent,
  onRewind: (prompt: string) => Promise<void>,
): Pick<Ports, "session.prompts" | "session.goBack"> {
  return {
    "session.prompts"({ customType, onlyLatest }) {
      const prompts: SessionPrompt[] = [];
      let at = 0;
      for (const message of state.messages) {
        // A message that was queued has the time at which it was typed.
        at = Math.max(at, Math.floor(message.timestamp) || 0);
        const entry = entriesIn([message]).find((it) => it.customType === customType);
        if (message.role !== "user" && !entry) continue;
        const text = entry ? String((entry.data as { text?: unknown } | null)?.text ?? "") : userText(message);
        const start = text.slice(0, PROMPT_CHARACTERS).toWellFormed();
        prompts.push({ id: idOf(message), at, text: start, isEntry: entry !== undefined, isOnBranch: true });
      }
      return onlyLatest ? prompts.slice(-1) : prompts;
    },
    async "session.goBack"({ id }) {
      const position = state.messages.findIndex((message) => idOf(message) === id);
      if (position < 0 || state.isStreaming) return false;
      const prompt = userText(state.messages[position]);
      state.messages = state.messages.slice(0, position);
      await onRewind(prompt);
      return true;
    },
  };
}
