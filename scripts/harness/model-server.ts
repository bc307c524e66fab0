// A scripted model behind an OpenAI-compatible endpoint on loopback, for tests, benchmarks and the
// demo. It is as strict as real providers: it rejects unpaired tool calls, empty messages and
// requests that do not fit the window, which it measures with a real tokenizer.
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

export interface WireMessage {
  role: string;
  content?: string | { type: string; text?: string }[] | null;
  tool_calls?: { id: string; function: { name: string; arguments: string } }[];
  tool_call_id?: string;
}

export interface WireRequest {
  model: string;
  messages: WireMessage[];
  tools?: { function: { name: string } }[];
  max_completion_tokens?: number;
  max_tokens?: number;
}

/** A request, with the parts that scripts usually look at. */
export interface Seen {
  body: WireRequest;
  system: string;
  /** The text of the first user message. */
  opening: string;
  /** The text of the last message. */
  last: string;
  tools: string[];
  /** How many replies there have been since the last user message. */
  turn: number;
  /** Settles when the client has hung up or has been answered. */
  closed: Promise<unknown>;
}

export interface Reply {
  text?: string;
  calls?: [name: string, args: object][];
  finish?: "length";
  /** An HTTP error in place of a reply. */
  status?: number;
  headers?: Record<string, string>;
}

export type Script = (request: Seen) => Reply | Promise<Reply>;

export interface ModelServer {
  url: string;
  requests: Seen[];
  /** What was wrong with each rejected request. */
  rejected: string[];
  close(): void;
}

/** What every reply claims to have used. */
export const USAGE = { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 };

/** `windows` has the context window of each model by its id. */
export async function startModelServer(script: Script, windows: Record<string, number>): Promise<ModelServer> {
  const [requests, rejected]: [Seen[], string[]] = [[], []];
  let callCount = 0;
  const server = createServer(async (request, response) => {
    // A page calls it from another origin.
    response.setHeader("access-control-allow-origin", "*");
    response.setHeader("access-control-allow-headers", request.headers["access-control-request-headers"] ?? "*");
    response.setHeader("access-control-expose-headers", "*");
    if (request.method === "OPTIONS") return void response.writeHead(204, { "access-control-max-age": "600" }).end();
    const body = (await json(request)) as WireRequest;
    const seen = summarize(body, once(response, "close"));
    requests.push(seen);
    const fault = malformation(body.messages) ?? (await overflow(body, windows[body.model]));
    if (fault) rejected.push(fault);
    const reply: Reply = fault ? { status: 400, text: fault } : await script(seen);
    if (reply.status) {
      response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
      response.end(JSON.stringify({ error: { message: reply.text ?? "scripted failure" } }));
    } else {
      stream(response, body.model, reply, () => `call_${++callCount}`);
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return { url, requests, rejected, close: () => server.close().closeAllConnections() };
}

export function textOf(message: WireMessage | undefined): string {
  const content = message?.content ?? "";
  return typeof content === "string" ? content : content.map((part) => part.text ?? "").join("");
}

/** The first line of a step's task. The primary agent's requests have none. */
export const taskOf = (request: Seen): string | undefined =>
  request.opening.split("# Your task\n\n")[1]?.split("\n")[0];

function summarize(body: WireRequest, closed: Promise<unknown>): Seen {
  const { messages } = body;
  const sinceUser = messages.slice(messages.findLastIndex((message) => message.role === "user"));
  return {
    body,
    system: textOf(messages.find((message) => message.role === "system" || message.role === "developer")),
    opening: textOf(messages.find((message) => message.role === "user")),
    last: textOf(messages.at(-1)),
    tools: body.tools?.map((tool) => tool.function.name) ?? [],
    turn: sinceUser.filter((message) => message.role === "assistant").length,
    closed,
  };
}

export function malformation(messages: WireMessage[]): string | undefined {
  const unanswered = new Set<string>();
  for (const [index, message] of messages.entries()) {
    if (message.role === "tool") {
      if (!unanswered.delete(message.tool_call_id ?? "")) return `messages[${index}] answers no tool call`;
    } else if (unanswered.size > 0) {
      break;
    }
    for (const call of message.tool_calls ?? []) unanswered.add(call.id);
    const hasImage = Array.isArray(message.content) && message.content.some((part) => part.type !== "text");
    if (!textOf(message).trim() && !message.tool_calls?.length && !hasImage) return `messages[${index}] is empty`;
  }
  return unanswered.size > 0 ? `tool calls without a result: ${[...unanswered].join(", ")}` : undefined;
}

export async function overflow(body: WireRequest, window: number | undefined): Promise<string | undefined> {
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

function stream(
  response: ServerResponse,
  model: string,
  { text, calls = [], finish }: Reply,
  nextId: () => string,
): void {
  const toolCalls = calls.map(([name, args], index) => ({
    index,
    id: nextId(),
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  const chunks = [
    { choices: [{ index: 0, delta: { role: "assistant", content: text, tool_calls: toolCalls } }] },
    {
      choices: [{ index: 0, delta: {}, finish_reason: finish ?? (calls.length > 0 ? "tool_calls" : "stop") }],
      usage: USAGE,
    },
  ];
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const chunk of chunks) response.write(`data: ${JSON.stringify({ id: "scripted", model, ...chunk })}\n\n`);
  response.end("data: [DONE]\n\n");
}
