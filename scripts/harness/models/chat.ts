// Chat completions, for the provider `scripted`. It has no cache and no signatures, and every reply costs the same.

import { openAiErrorBody, openAiFaults } from "./openai-errors.ts";
import { dataFrame, invalid, type Protocol, unpaired, writtenCalls } from "./protocol.ts";
import type { Message, Reply } from "./script.ts";

export interface ChatMessage {
  role: string;
  content?: string | { type: string; text?: string; image_url?: { url: string } }[] | null;
  reasoning_content?: string;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

type ChatRequest = {
  model: string;
  messages: ChatMessage[];
  tools?: { function: { name: string } }[];
  max_completion_tokens?: number;
  max_tokens?: number;
  reasoning_effort?: string;
};

/** What every reply claims to have used. */
export const USAGE = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };

/** `windows` has the context window of each model by its id. */
export function chatCompletions(windows: Record<string, number>): Protocol {
  let callCount = 0;
  const usage = { input: USAGE.prompt_tokens, output: USAGE.completion_tokens, cacheRead: 0, cacheWrite: 0 };
  return {
    name: "chat",
    async read(request) {
      const body = request.body as ChatRequest;
      return {
        prompt: {
          messages: body.messages.map(messageOf),
          declarations: Object.fromEntries(body.tools?.map((tool) => [tool.function.name, tool.function]) ?? []),
          replyLimit: body.max_completion_tokens ?? body.max_tokens,
          effort: body.reasoning_effort,
        },
        refusal: invalid(malformation(body.messages) ?? (await overflow(body, windows[body.model]))),
        answer: (reply) => ({ events: chunksOf(body.model, reply, () => `call_${++callCount}`), usage }),
      };
    },
    faults: openAiFaults,
    errorBody: openAiErrorBody,
    frame: dataFrame,
    keepAlive: ": keep-alive\n\n",
    ending: "data: [DONE]\n\n",
  };
}

export function textOf(message: ChatMessage | undefined): string {
  const content = message?.content ?? "";
  return typeof content === "string" ? content : content.map((part) => part.text ?? "").join("");
}

function messageOf(message: ChatMessage): Message {
  const parts = Array.isArray(message.content) ? message.content : [];
  return {
    role: message.role === "developer" ? "system" : (message.role as Message["role"]),
    content: textOf(message),
    thinking: message.reasoning_content,
    calls: message.tool_calls?.map((call) => ({ id: call.id, ...call.function })),
    callId: message.tool_call_id,
    images: parts.flatMap((part) => part.image_url?.url.split(",")[1] ?? []),
  };
}

export function malformation(sent: ChatMessage[]): string | undefined {
  const messages = sent.map(messageOf);
  const empty = messages.findIndex(
    ({ content, calls, images }) => !content.trim() && !calls?.length && !images?.length,
  );
  return unpaired(messages) ?? (empty < 0 ? undefined : `messages[${empty}] is empty`);
}

export async function overflow(body: ChatRequest, window: number | undefined): Promise<string | undefined> {
  if (window === undefined) return `the model ${body.model} does not exist`;
  const calls = body.messages.flatMap((message) => message.tool_calls ?? []).map((call) => call.function.arguments);
  const input = [JSON.stringify(body.tools ?? []), ...body.messages.map(textOf), ...calls].join("\n");
  const overhead = 4 * body.messages.length + (body.max_completion_tokens ?? body.max_tokens ?? 0);
  // A token is at least a byte, so most requests need no tokenizer, which is slow to load.
  if (Buffer.byteLength(input) + overhead <= window) return undefined;
  const { countTokens } = await import("gpt-tokenizer/encoding/cl100k_base");
  const tokens = countTokens(input) + overhead;
  return tokens > window
    ? `This model's maximum context length is ${window} tokens. However, you requested ${tokens} tokens.`
    : undefined;
}

function chunksOf(model: string, reply: Reply, nextId: () => string): object[] {
  const calls = writtenCalls(reply).map(({ name, json }, index) => ({
    index,
    id: nextId(),
    type: "function",
    function: { name, arguments: json },
  }));
  const delta = { role: "assistant", content: reply.text, reasoning_content: reply.thinking, tool_calls: calls };
  const finish_reason = reply.finish ?? (calls.length > 0 ? "tool_calls" : "stop");
  return [
    { id: "scripted", model, choices: [{ index: 0, delta }] },
    { id: "scripted", model, choices: [{ index: 0, delta: {}, finish_reason }], usage: USAGE },
  ];
}
