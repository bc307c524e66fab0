// What the server needs from a protocol, and the checks that all protocols share.
import { createHash } from "node:crypto";
import type { FaultName, Message, Prompt, ProtocolName, Reply, Usage } from "./script.ts";

export interface Failure {
  status: number;
  message: string;
  /** More fields for the error object. */
  error?: Record<string, unknown>;
  headers?: Record<string, string>;
}

export interface Incoming {
  provider: string;
  model: string;
  body: Record<string, unknown>;
  /** The number of its WebSocket. */
  socket?: number;
}

/** One request that has been read. */
export interface Exchange {
  prompt: Prompt;
  /** Why the provider refuses it. */
  refusal?: Failure;
  /** Bills a reply, and gives the events of its stream. */
  answer(reply: Reply): { events: object[]; usage: Usage };
}

export interface Protocol {
  name: ProtocolName;
  /** Gives a failure if the request continues something that the server does not hold. Clients then send it whole. */
  read(request: Incoming): Promise<Exchange | Failure>;
  faults(resetsInSeconds: number): Record<FaultName, Failure>;
  errorBody(failure: Failure): object;
  /** An event as server-sent text. */
  frame(event: object): string;
  keepAlive: string;
  /** What follows the last event. */
  ending?: string;
}

export const invalid = (message: string | undefined, error?: Failure["error"]): Failure | undefined =>
  message === undefined ? undefined : { status: 400, message, error };

export const dataFrame = (event: object): string => `data: ${JSON.stringify(event)}\n\n`;

export const namedFrame = (event: { type?: string }): string => `event: ${event.type}\n${dataFrame(event)}`;

/** Looks like a provider's signature, and is the same only for the same parts. */
export const sign = (...parts: unknown[]): string =>
  createHash("shake256", { outputLength: 192 }).update(JSON.stringify(parts)).digest("base64");

/** Every call needs its result before anything else is said, and every result needs its call. */
export function unpaired(messages: Message[]): string | undefined {
  const unanswered = new Set<string>();
  for (const [index, message] of messages.entries()) {
    if (message.role === "tool") {
      if (!unanswered.delete(message.callId ?? "")) return `messages[${index}] answers no tool call`;
    } else if (unanswered.size > 0) {
      break;
    }
    for (const call of message.calls ?? []) unanswered.add(call.id);
  }
  return unanswered.size > 0 ? `tool calls without a result: ${[...unanswered].join(", ")}` : undefined;
}

/** The calls of a reply with their arguments as JSON, of which the last is half where the reply is cut off. */
export function writtenCalls({ calls = [], finish }: Reply) {
  return calls.map(([name, args], index) => {
    const json = JSON.stringify(args);
    const isCut = finish === "length" && index === calls.length - 1;
    return { name, args, isCut, json: isCut ? json.slice(0, json.length >> 1) : json };
  });
}
