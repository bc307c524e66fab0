// Reading Pi's messages.

export type Content = string | readonly { type: string; text?: string }[];

export function textOf(content: Content = ""): string {
  return typeof content === "string" ? content : content.flatMap((part) => part.text ?? []).join("\n");
}

const START_CHARACTERS = 80;

/** Enough of a prompt or a task to know it again. */
export const startOf = (text: string) =>
  text.length > START_CHARACTERS ? `${text.slice(0, START_CHARACTERS)}…` : text;
