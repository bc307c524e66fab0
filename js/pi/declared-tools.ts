// The tools that a request declares, which Pi keeps in its system messages.
import type { ContextWithSystemEvent } from "@earendil-works/pi-coding-agent";

export type Messages = ContextWithSystemEvent["messages"];

export function withoutTools(messages: Messages, names: string[]): Messages {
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
