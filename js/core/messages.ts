// Pi's messages as the `session.messages` port gives them. Only the fields that it declares cross the
// bridge: images, signatures and the rest of tools' details can be most of a session's bytes.
import type { FinishedCall, GetMessages, GetPictures, JsonValue, SessionMessage } from "./protocol.ts";

export function sessionMessages(messages: readonly object[], wanted: GetMessages): SessionMessage[] {
  let left = wanted.wholeCharacters;
  const project = (message: object): SessionMessage => {
    const { role, content, toolCallId, isError, summary, command, output, exitCode, excludeFromContext } =
      message as SessionMessage;
    const blocks: JsonValue[] = [];
    let isCut = false;
    for (const block of Array.isArray(content) ? content : [{ type: "text", text: content }]) {
      let { type, text, id, name, arguments: args } = (block ?? {}) as Record<string, JsonValue>;
      if (role === "toolResult" && typeof text === "string") {
        isCut = left <= 0 && !isError && text.length > wanted.startCharacters;
        left -= Math.min(text.length, wanted.mostOfOne);
        if (isCut) text = text.slice(0, wanted.startCharacters);
      }
      blocks.push({ type, text, id, name, argumentsJson: JSON.stringify(args) } as JsonValue);
      if (isCut) break;
    }
    const run = (message as { details?: { run?: Record<string, JsonValue> } }).details?.run;
    return {
      role,
      content: blocks,
      toolCallId,
      isError,
      details: typeof run?.id === "string" ? { run: { id: run.id, status: String(run.status) } } : undefined,
      isCut,
      summary,
      command,
      output,
      exitCode,
      excludeFromContext,
    };
  };
  return messages.toReversed().map(project).reverse();
}

/** Serves `session.pictures`. */
export function latestPictures(messages: readonly object[], { ofLatestMessages }: GetPictures): JsonValue[] {
  const ofUser = (messages as SessionMessage[]).filter((message) => message.role === "user").slice(-ofLatestMessages);
  const blocks = ofUser.flatMap(({ content }) => (Array.isArray(content) ? content : []));
  return blocks.filter((block) => (block as { type?: unknown } | null)?.type === "image");
}

/** The tool calls among the blocks of a reply, with how each ended. */
export function finishedCalls(
  blocks: readonly { type: string; id?: string; name?: string; arguments?: unknown }[],
  results: readonly { toolCallId: string; isError: boolean }[],
): FinishedCall[] {
  return blocks
    .filter((block) => block.type === "toolCall")
    .map(({ id, name = "", arguments: args }) => ({
      name,
      argumentsJson: JSON.stringify(args ?? {}),
      isError: results.some((result) => result.toolCallId === id && result.isError),
    }));
}
