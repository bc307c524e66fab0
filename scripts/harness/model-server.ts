// Scripted models on loopback, for tests, benchmarks and the demo. One script answers in every protocol of `models/`.
// The server is as strict as real providers: what they would refuse gets their error, and is listed in `rejected`.
import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { zstdDecompressSync } from "node:zlib";
import { WebSocketServer } from "ws";
import { type FindModel, modelsOf, PROVIDERS, type ProviderName } from "./models/catalog.ts";
import { chatCompletions } from "./models/chat.ts";
import { gemini } from "./models/gemini.ts";
import { anthropicMessages } from "./models/messages.ts";
import type { Failure, Protocol } from "./models/protocol.ts";
import { openAiResponses } from "./models/responses.ts";
import { type Reply, type Script, type Seen, summarize } from "./models/script.ts";
import { keepAliveFor, overHttp, overSocket, type Transport } from "./models/transports.ts";

export { malformation, overflow, textOf, USAGE } from "./models/chat.ts";
export { type Reply, type Script, type Seen, taskOf, uncachedTokens } from "./models/script.ts";

export interface ModelServer {
  /** The base URL of the provider `scripted`. */
  url: string;
  requests: Seen[];
  /** What was wrong with each rejected request. */
  rejected: string[];
  /** How many WebSockets have been opened, and how many of them still are. */
  sockets(): { opened: number; open: number };
  close(): void;
}

const USAGE_LIMIT_SECONDS = 3 * 60 * 60;

/** `windows` has context windows by model id: of each scripted model, and of a built-in one in place of Pi's. */
export async function startModelServer(script: Script, windows: Record<string, number>): Promise<ModelServer> {
  const requests: Seen[] = [];
  const rejected: string[] = [];
  const protocols = protocolsByProvider(windows);

  async function serve(request: IncomingMessage, json: string, transport: Transport, socket?: number): Promise<void> {
    const provider = providerOf(request);
    const protocol = protocols[provider];
    const body = JSON.parse(json);
    // Gemini has the model in its URL.
    const model: string = body.model ?? request.url?.match(/\/models\/([^:]+)/)?.[1];
    const exchange = await protocol.read({ provider, model, body, socket });
    if ("status" in exchange) return transport.fail(exchange);

    const { prompt, refusal } = exchange;
    const origin = { protocol: protocol.name, provider, model, body, headers: request.headers, socket };
    const seen: Seen = { ...origin, ...prompt, ...summarize(prompt), closed: transport.closed };
    requests.push(seen);
    if (refusal) {
      rejected.push(refusal.message);
      return transport.fail(refusal);
    }
    const reply = await script(seen);
    const failure = failureOf(reply, protocol);
    if (failure) return transport.fail(failure);
    if (reply.keepAliveMs) await keepAliveFor(transport, reply.keepAliveMs);
    const { events, usage } = exchange.answer(reply);
    seen.usage = usage;
    transport.stream(events, reply.breaks);
  }

  const server = createServer(async (request, response) => {
    // A page calls it from another origin.
    response.setHeader("access-control-allow-origin", "*");
    response.setHeader("access-control-allow-headers", request.headers["access-control-request-headers"] ?? "*");
    response.setHeader("access-control-expose-headers", "*");
    if (request.method === "OPTIONS") return void response.writeHead(204, { "access-control-max-age": "600" }).end();
    const transport = overHttp(response, protocols[providerOf(request)]);
    // A client may be killed while it sends.
    const bytes = await buffer(request).catch(() => undefined);
    if (!bytes) return;
    const isCompressed = request.headers["content-encoding"] === "zstd";
    await serve(request, (isCompressed ? zstdDecompressSync(bytes) : bytes).toString(), transport);
  });

  let opened = 0;
  const sockets = new WebSocketServer({ server }).on("connection", (socket, request) => {
    const number = ++opened;
    const protocol = protocols[providerOf(request)];
    socket.on("message", (data) => serve(request, data.toString(), overSocket(socket, protocol), number));
  });

  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    rejected,
    sockets: () => ({ opened, open: sockets.clients.size }),
    close() {
      for (const socket of sockets.clients) socket.terminate();
      server.close().closeAllConnections();
    },
  };
}

function protocolsByProvider(windows: Record<string, number>): Record<ProviderName | "scripted", Protocol> {
  const findModel: FindModel = async (provider, id) => {
    const model = (await modelsOf(provider as ProviderName)).find((candidate) => candidate.id === id);
    return model && { ...model, contextWindow: windows[id] ?? model.contextWindow };
  };
  return {
    scripted: chatCompletions(windows),
    anthropic: anthropicMessages(findModel),
    "vercel-ai-gateway": anthropicMessages(findModel),
    openai: openAiResponses(findModel),
    "openai-codex": openAiResponses(findModel),
    google: gemini(findModel),
  };
}

function providerOf({ url = "" }: IncomingMessage): ProviderName | "scripted" {
  const names = Object.keys(PROVIDERS) as ProviderName[];
  return names.find((name) => url.startsWith(`${PROVIDERS[name].path}/`)) ?? "scripted";
}

function failureOf(reply: Reply, protocol: Protocol): Failure | undefined {
  const named = reply.fault && protocol.faults(reply.resetsInSeconds ?? USAGE_LIMIT_SECONDS)[reply.fault];
  const status = reply.status ?? named?.status;
  if (status === undefined) return undefined;
  return {
    status,
    message: reply.text ?? named?.message ?? "scripted failure",
    error: { ...named?.error, ...reply.error },
    headers: { ...named?.headers, ...reply.headers },
  };
}
