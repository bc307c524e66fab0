// The ports for the open web. A request connects only to the addresses that the core has checked, or to the proxy.
import { lookup } from "node:dns/promises";
import { createRequire } from "node:module";
import { isIP, type LookupFunction } from "node:net";
import { pipeline, type Readable, type Transform } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import type { buildConnector, Dispatcher } from "undici";
import type { WebRequest, WebResponse } from "../core/protocol.ts";
import { messageOf, type PortGroup } from "../core/types.ts";

/** The time for each of a name's addresses. Node's default of 250 ms is too short for distant servers. */
const ATTEMPT_MS = 2_000;

const SINGLE_VALUE_HEADERS = ["content-length", "content-type", "location", "retry-after"];

const DECOMPRESSORS = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

export const webPorts: PortGroup<"web"> = {
  "web.lookUp": async ({ name }) => (await lookup(name, { all: true })).map(({ address }) => address),
  async "web.request"(input, { signal }) {
    const done = new AbortController();
    try {
      return await send(input, AbortSignal.any([signal, done.signal]));
    } catch (error) {
      throw new Error(reasonOf(error));
    } finally {
      done.abort();
    }
  },
};

/** Node's messages can quote the server's certificate, so its codes are used. undici's own messages are fixed texts. */
function reasonOf(error: unknown): string {
  const { code, cause } = error as NodeJS.ErrnoException;
  if (typeof code !== "string") return messageOf(error);
  if (!code.startsWith("UND_ERR")) return code;
  return cause ? reasonOf(cause) : messageOf(error);
}

async function send(input: WebRequest, signal: AbortSignal): Promise<WebResponse> {
  const url = new URL(input.url);
  const dispatcher = dispatcherFor(input, signal);
  try {
    const response = await dispatcher.request({
      origin: url.origin,
      path: url.pathname + url.search,
      method: input.body === null ? "GET" : "POST",
      headers: { "accept-encoding": "gzip, br", ...input.headers, ...secretHeaders(input), ...authorization(url) },
      body: input.body,
      signal,
    });
    // The body of a redirect is not read, and an error that nobody listens to would end Pi.
    response.body.on("error", () => {});
    const status = response.statusCode;
    const headers = joinHeaders(response.headers);
    // undici reads a header's bytes as Latin-1, and the URL parser would encode those characters as UTF-8.
    if (headers.location) headers.location = headers.location.replace(/[\x80-\xff]/g, percentEncoded);
    const isRedirect = status >= 300 && status < 400;
    const body = isRedirect ? "" : await read(response.body, headers["content-encoding"], input.maxBytes);
    return { status, headers, body };
  } finally {
    void dispatcher.destroy();
  }
}

/** Each request has a dispatcher of its own, so that it never reuses a connection to another address. */
function dispatcherFor({ addresses, proxyVariable }: WebRequest, signal: AbortSignal): Dispatcher {
  // It is loaded at the first request, to keep Pi's start quick. Under Bun the plain name "undici" gives
  // a built-in substitute that ignores `lookup`, so the file is named.
  const { Agent, ProxyAgent }: typeof import("undici") = createRequire(import.meta.url)("undici/index.js");
  // The core times the request out, so undici's own time limits are off.
  const options = { allowH2: false, connectTimeout: 0, headersTimeout: 0, bodyTimeout: 0 };
  const connect = { signal, autoSelectFamily: true, autoSelectFamilyAttemptTimeout: ATTEMPT_MS };
  if (proxyVariable) {
    // The type asks for a port, which undici takes from the proxy's URL.
    const proxyTls = connect as buildConnector.BuildOptions;
    return new ProxyAgent({ ...options, uri: proxyIn(proxyVariable).href, proxyTls });
  }
  if (addresses.length === 0) throw new Error("it has no address");
  const found = addresses.map((address) => ({ address, family: isIP(address) }));
  const pinned: LookupFunction = (_name, _options, answer) => setImmediate(answer, null, found);
  return new Agent({ ...options, connect: { ...connect, lookup: pinned } });
}

function proxyIn(variable: string): URL {
  const value = process.env[variable]?.trim() ?? "";
  const proxy = URL.parse(value.includes("://") ? value : `http://${value}`);
  if (!proxy || !/^https?:$/.test(proxy.protocol)) throw new Error("it is not an http or https URL");
  return proxy;
}

/** The core names a variable for each of these headers, and never sees its value. */
function secretHeaders(input: WebRequest): Record<string, string> {
  const headers = Object.entries(input.secretHeaders).map(([name, variable]) => [
    name,
    process.env[variable ?? ""]?.trim(),
  ]);
  return Object.fromEntries(headers.filter(([, value]) => value));
}

function authorization({ username, password }: URL): Record<string, string> {
  const pair = Buffer.from(decodeURIComponent(`${username}:${password}`));
  return username ? { authorization: `Basic ${pair.toString("base64")}` } : {};
}

/** A repeated header becomes a list with commas, but one that can have only one value keeps its first. */
function joinHeaders(headers: Dispatcher.ResponseData["headers"]): Record<string, string> {
  const joined = Object.entries(headers).map(([name, value = ""]) => {
    const values = [value].flat();
    return [name, SINGLE_VALUE_HEADERS.includes(name) ? values[0] : values.join(", ")];
  });
  return Object.fromEntries(joined);
}

const percentEncoded = (byte: string) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`;

/** Null once there is more than `maxBytes`, so that a small body cannot unpack into a huge one. */
async function read(response: Readable, encoding: string | undefined, maxBytes: number): Promise<string | null> {
  const decompressor = DECOMPRESSORS.get(encoding?.toLowerCase() ?? "");
  const body: Readable = decompressor ? pipeline(response, decompressor(), () => {}) : response;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > maxBytes) return null;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString("base64");
}
