// How a reply travels: as server-sent events, or on Codex's WebSocket.
import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import type { Failure, Protocol } from "./protocol.ts";
import type { Reply } from "./script.ts";

export interface Transport {
  /** Settles when the client has hung up or has been answered. */
  closed: Promise<unknown>;
  fail(failure: Failure): void;
  keepAlive(): void;
  stream(events: object[], breaks: Reply["breaks"]): void;
}

const KEEP_ALIVE_MS = 50;

export async function keepAliveFor(transport: Transport, ms: number): Promise<void> {
  const timer = setInterval(() => transport.keepAlive(), KEEP_ALIVE_MS);
  transport.keepAlive();
  await Promise.race([sleep(ms, undefined, { ref: false }), transport.closed]);
  clearInterval(timer);
}

/** The first half of a stream, which ends inside the JSON of a frame. */
function firstHalf(frames: string[]): string[] {
  const middle = frames.length >> 1;
  const frame = frames[middle] ?? "";
  return [...frames.slice(0, middle), frame.slice(0, (frame.indexOf("{") + frame.length) >> 1)];
}

export function overHttp(response: ServerResponse, protocol: Protocol): Transport {
  const begin = () =>
    response.headersSent ? response : response.writeHead(200, { "content-type": "text/event-stream" });
  return {
    closed: once(response, "close"),
    fail(failure) {
      response.writeHead(failure.status, { "content-type": "application/json", ...failure.headers });
      response.end(JSON.stringify(protocol.errorBody(failure)));
    },
    keepAlive: () => void begin().write(protocol.keepAlive),
    stream(events, breaks) {
      const frames = events.map(protocol.frame);
      const text = (breaks ? firstHalf(frames) : [...frames, protocol.ending ?? ""]).join("");
      if (breaks === "destroyed") begin().write(text, () => response.destroy());
      else begin().end(text);
    },
  };
}

export function overSocket(socket: WebSocket, protocol: Protocol): Transport {
  const { promise: closed, resolve } = Promise.withResolvers<void>();
  const finish = () => {
    socket.off("close", finish);
    resolve();
  };
  socket.on("close", finish);
  return {
    closed,
    fail(failure) {
      const { status, headers } = failure;
      socket.send(JSON.stringify({ type: "error", status, headers, ...protocol.errorBody(failure) }), finish);
    },
    keepAlive: () => socket.send(JSON.stringify({ type: "keepalive" })),
    stream(events, breaks) {
      const whole = events.map((event) => JSON.stringify(event));
      const frames = breaks ? firstHalf(whole) : whole;
      const last = frames.pop() ?? "";
      for (const frame of frames) socket.send(frame);
      if (breaks === "destroyed") socket.send(last, { fin: false }, () => socket.terminate());
      else socket.send(last, breaks ? () => socket.close() : finish);
    },
  };
}
