// The messages that Chalin adds to the agent's. A page that saves and restores `agent.state.messages`
// thereby keeps the mode and the profile, as a session file does in Pi.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import { typedText } from "../core/prompt-text.ts";
import type { JsonValue, PromptMessage } from "../core/protocol.ts";

/** A note is for the model, which gets it as a user message. */
interface Note extends PromptMessage {
  role: "chalinNote";
  timestamp: number;
}

/** An entry is read by the core, and reaches no model. */
interface Entry {
  role: "chalinEntry";
  customType: string;
  data: JsonValue;
  timestamp: number;
}

// Declaring these roles to pi-agent-core would widen the type of every page's messages.
export const note = (message: PromptMessage) =>
  ({ role: "chalinNote", ...message, timestamp: Date.now() }) satisfies Note as unknown as AgentMessage;

export const entry = (customType: string, data: JsonValue) =>
  ({ role: "chalinEntry", customType, data, timestamp: Date.now() }) satisfies Entry as unknown as AgentMessage;

const isNote = (message: { role: string }): message is Note => message.role === "chalinNote";
const isEntry = (message: { role: string }): message is Entry => message.role === "chalinEntry";

export const notesIn = (messages: readonly { role: string }[]): Note[] => messages.filter(isNote);
export const entriesIn = (messages: readonly { role: string }[]): Entry[] => messages.filter(isEntry);

/** What was said, with notes in the role that the core knows from Pi. */
export const conversation = (messages: readonly { role: string }[]): { role: string }[] =>
  messages
    .filter((message) => !isEntry(message) && message.role !== "system")
    .map((message) => (isNote(message) ? { ...message, role: "custom" } : message));

export const forModel = (messages: readonly { role: string }[]): AgentMessage[] =>
  messages
    .filter((message) => !isEntry(message))
    .map((it) => (isNote(it) ? { role: "user", content: it.content, timestamp: it.timestamp } : (it as AgentMessage)));

export function userText(message: AgentMessage | undefined): string {
  return message?.role === "user" ? typedText(message) : "";
}
