// The text of the user's prompts, as both hosts give it to the core.
import type { UserMessage } from "@earendil-works/pi-ai";

const PROMPT_CHARACTERS = 2000;

export function typedText({ content }: UserMessage): string {
  return typeof content === "string"
    ? content
    : content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
}

/** As much of a prompt as a list of prompts needs. An entry's data may hold anything. */
export const startOfPrompt = (text: unknown): string =>
  String(text ?? "")
    .slice(0, PROMPT_CHARACTERS)
    .toWellFormed();
