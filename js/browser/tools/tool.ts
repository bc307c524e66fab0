// What the file tools share.
import type { AgentTool, AgentToolResult } from "@earendil-works/pi-agent-core";
import { withoutNulls, withPlainPath } from "./arguments.ts";

/** The most text in one result, about 50 KB. */
export const MAX_CHARACTERS = 50_000;

export const text = (description: string) => ({ type: "string", description });
export const number = (description: string) => ({ type: "number", description });
export const flag = (description: string) => ({ type: "boolean", description });

interface Definition<Args> {
  name: string;
  description: string;
  properties: Record<keyof Args, object>;
  required: (keyof Args)[];
  /** Brings other shapes of arguments into that of the schema. */
  reshape?(args: unknown): unknown;
  run(args: Args, signal?: AbortSignal): Promise<string | AgentToolResult["content"]>;
}

export function tool<Args>({
  name,
  description,
  properties,
  required,
  reshape = (args) => args,
  run,
}: Definition<Args>): AgentTool {
  return {
    name,
    label: name,
    description,
    parameters: { type: "object", required, properties },
    prepareArguments: (args) => reshape(withoutNulls(withPlainPath(args))),
    async execute(_id, args, signal) {
      // The agent has checked them against the schema.
      const output = await run(args as Args, signal);
      return { content: typeof output === "string" ? [{ type: "text", text: output }] : output, details: undefined };
    },
  };
}

/** The first lines that fit one result. */
export function fitting(lines: string[], most: number): string[] {
  let left = MAX_CHARACTERS;
  const end = lines.findIndex((line, index) => {
    left -= line.length + 1;
    return index >= most || left < 0;
  });
  return end < 0 ? lines : lines.slice(0, end);
}

/** A list, with a note if there is more of it. */
export function listing(lines: string[], most: number, whenEmpty: string, hasMore = false): string {
  const shown = fitting(lines, most);
  if (!hasMore && shown.length === lines.length) return shown.join("\n") || whenEmpty;
  return `${shown.join("\n")}\n\n[There is more. Narrow the search, or raise the limit.]`;
}
