// The host's end of the core's messages, whether the core runs beside it or in a worker.
import type { WholeMessage } from "./kept-requests.ts";
import type { Answer } from "./protocol.ts";
import { messageOf, PortError, type PortName, type Ports, type Request } from "./types.ts";

export interface OpenCall {
  ports: Partial<Ports>;
  resolve(value: unknown): void;
  reject(error: Error): void;
}

export interface PortRequest {
  id: number;
  name: string;
  /** Nothing if its call has no such port, or has ended. */
  port: Ports[PortName] | undefined;
  input: unknown;
}

/** One error for all aborts, since every timer and lock ends with one and a stack trace is costly. */
const ABORTED = new DOMException("The request was aborted", "AbortError");

/** Ends the call or aborts the request that the message names. A new request is returned, to be served. */
export function receive(
  message: WholeMessage,
  calls: Map<number, OpenCall>,
  requests: Map<number, AbortController>,
): PortRequest | undefined {
  if (message.type === "abort") {
    requests.get(message.id)?.abort(ABORTED);
    return undefined;
  }
  const call = calls.get(message.call);
  if (message.type === "request")
    return { id: message.id, name: message.port, port: call?.ports[message.port as PortName], input: message.input };
  calls.delete(message.call);
  if (message.type === "result") call?.resolve(message.value);
  else call?.reject(new Error(message.message));
  return undefined;
}

/** An output that cannot be encoded is answered as a failure too. */
export async function answerOf<Encoded>(
  { name, port, input }: PortRequest,
  request: Request,
  encode: (answer: Answer<unknown>) => Encoded,
): Promise<Encoded> {
  try {
    if (!port) throw new PortError("unsupported", `this host has no ${name} port`);
    // The table that pairs a port's name with its input is generated from the core's own.
    return encode({ ok: (await port(input as never, request)) ?? null });
  } catch (error) {
    return encode({ error: { kind: error instanceof PortError ? error.kind : "failed", message: messageOf(error) } });
  }
}
