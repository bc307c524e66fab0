// One request to a service that the user has named.
import { once } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import type { HttpResponse } from "../core/protocol.ts";
import type { Ports } from "../core/types.ts";
import { without } from "./process.ts";

interface Options {
  method: string;
  headers: Record<string, string>;
  body: string | null;
  signal: AbortSignal;
}

let ownAgent: Agent | undefined;

export const requestJson: Ports["http.json"] = async ({ method, url, body, bearerVariable, isLocal }, { signal }) => {
  const token = process.env[bearerVariable];
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await (isLocal ? direct : throughPi)(url, { method, headers, body, signal });
  return response.status < 300 ? response : { ...response, body: without([bearerVariable], response.body) };
};

/**
 * Pi's `fetch` sends even a request to this machine to the user's proxy. undici is not used either,
 * since memory makes these requests for a prompt, which would wait for it to load.
 */
async function direct(url: string, { body, ...options }: Options): Promise<HttpResponse> {
  // No limit on sockets: a request's time runs while it queues, so a slow server would pass for a dead one.
  ownAgent ??= new Agent();
  const sent = request(url, { ...options, agent: ownAgent }).end(body ?? undefined);
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  // An abort is reported by the body as well.
  sent.on("error", () => {});
  return { status: response.statusCode ?? 0, body: await text(response) };
}

async function throughPi(url: string, options: Options): Promise<HttpResponse> {
  const response = await fetch(url, { ...options, redirect: "error" }).catch((error: Error) => {
    throw error.cause ?? error;
  });
  return { status: response.status, body: await response.text() };
}
