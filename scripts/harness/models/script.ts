// What a script sees of a request and what it may answer, the same in every protocol.
import type { IncomingHttpHeaders } from "node:http";

export type ProtocolName = "chat" | "messages" | "responses" | "gemini";

/** Each tool result is a message of its own, however the protocol packs them. */
export interface Message {
  role: "system" | "user" | "assistant" | "tool";
  content: string;
  /** The readable reasoning that was sent back. */
  thinking?: string;
  calls?: { id: string; name: string; arguments: string }[];
  /** The id of the call that a tool message answers. */
  callId?: string;
  /** Each picture's data in base64. */
  images?: string[];
}

/** In tokens. No token is in two of the fields. */
export interface Usage {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
}

export interface Prompt {
  /** The whole conversation, with the part that a continued request left on the server. */
  messages: Message[];
  /** Each tool as it was declared, by its name. */
  declarations: Record<string, object>;
  replyLimit?: number;
  /** The level that was asked for this reply, in the provider's word and in lower case. */
  effort?: string;
  thinkingBudget?: number;
  cacheKey?: string;
  /** Whether it went on from an Anthropic thread or from a Codex `previous_response_id`. */
  isContinued?: boolean;
  /** How many thinking blocks no longer fitted their history, and went under `drop_block`. */
  droppedThinking?: number;
}

/** A request, with the parts that scripts usually look at. */
export interface Seen extends Prompt {
  protocol: ProtocolName;
  provider: string;
  model: string;
  body: Record<string, unknown>;
  headers: IncomingHttpHeaders;
  /** Which of the server's WebSockets it came on, counted from 1. */
  socket?: number;
  /** The text of all system messages. */
  system: string;
  /** The text of the first user message. */
  opening: string;
  /** The text of the last message that is no system message. */
  last: string;
  tools: string[];
  images: string[];
  /** How many replies there have been since the last user message. */
  turn: number;
  /** What was billed. It is set when the reply is sent, and never for an error. */
  usage?: Usage;
  /** Settles when the client has hung up or has been answered. */
  closed: Promise<unknown>;
}

export type FaultName = "rateLimit" | "overloaded" | "noCredit" | "usageLimit" | "badImage";

export interface Reply {
  text?: string;
  calls?: [name: string, args: object][];
  /** The readable reasoning. A built-in model that reasons has a sentence of it by default. */
  thinking?: string;
  /**
   * Ends at the output limit. The last call's arguments stop halfway, or on Gemini, which sends only whole calls, that
   * call is missing. Without text and calls, the reply is only reasoning.
   */
  finish?: "length";
  /** What a built-in model bills, in place of the count of what it sends. Above the reply limit, it is cut off. */
  outputTokens?: number;
  /** What a built-in model spends before it answers. If that uses up the reply limit, only reasoning is sent. */
  reasoningTokens?: number;
  /** How long only keep-alives are sent before the reply. */
  keepAliveMs?: number;
  /** The stream stops inside a chunk: its connection is destroyed, or it ends as if all were well. */
  breaks?: "destroyed" | "ended";

  /** An error in place of a reply, with the status and the words that this provider has for it. */
  fault?: FaultName;
  /** When a `usageLimit` is over. By default in three hours. */
  resetsInSeconds?: number;
  /** An HTTP error in place of a reply, with `text` as its message. */
  status?: number;
  /** More fields for the provider's error object, such as `type` or `code`. */
  error?: Record<string, unknown>;
  headers?: Record<string, string>;
}

export type Script = (request: Seen) => Reply | Promise<Reply>;

export function summarize({ messages, declarations }: Prompt) {
  const inRole = (role: Message["role"]) => messages.filter((message) => message.role === role);
  const sinceUser = messages.slice(messages.findLastIndex((message) => message.role === "user"));
  return {
    system: inRole("system")
      .map((message) => message.content)
      .join("\n\n"),
    opening: inRole("user")[0]?.content ?? "",
    last: messages.findLast((message) => message.role !== "system")?.content ?? "",
    tools: Object.keys(declarations),
    images: messages.flatMap((message) => message.images ?? []),
    turn: sinceUser.filter((message) => message.role === "assistant").length,
  };
}

/** The first line of a step's task. The primary agent's requests have none. */
export const taskOf = (request: Seen): string | undefined =>
  request.opening.split("# Your task\n\n")[1]?.split("\n")[0];

/** The input tokens that were billed at the full price or above. */
export const uncachedTokens = ({ usage }: Seen): number => (usage ? usage.input + usage.cacheWrite : 0);
