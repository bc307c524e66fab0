// The worker's entry: runs the module, and passes the requests that it cannot serve on to the page.
// `grep` starts the same script to match in, so that a page has only one to serve and to allow.
import { instantiate } from "#glue";
import type { Answer } from "../core/protocol.ts";
import { Runtime } from "../core/runtime.ts";
import { messageOf, PortError, type PortName, type Ports, type Request } from "../core/types.ts";
import { matchingLines } from "./tools/lines.ts";
import { Databases } from "./worker/databases.ts";
import { memoryDisk, opfsDisk } from "./worker/disks.ts";
import { openPages } from "./worker/pages.ts";
import type { Matched, ToPage, ToWorker } from "./worker-messages.ts";

const send = (message: ToPage | Matched) => postMessage(message);

const calls = new Map<number, AbortController>();
const requests = new Map<number, { pulse(): void; answer(answer: Answer<unknown>): void }>();
let lastRequest = 0;
let started: { runtime: Runtime; databases: Databases; ports: Partial<Ports> } | undefined;

async function start(wasmUrl: string, workspace: string | undefined): Promise<void> {
  const response = await fetch(wasmUrl);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  // Unlike the streaming interface, this takes any content type.
  const module = await WebAssembly.compile(await response.arrayBuffer());
  const databases = new Databases(workspace === undefined ? memoryDisk() : await opfsDisk(workspace));
  const runtime = new Runtime((imports) => {
    const pages = openPages(databases);
    return { exports: instantiate(module, { ...imports, pages }), dispose: pages.closeAll };
  });
  const ports: Partial<Ports> = {
    ...databases.ports,
  };
  started = { runtime, databases, ports };
}

function askPage(call: number, port: string, input: unknown, { signal, pulse }: Request): Promise<unknown> {
  const id = ++lastRequest;
  return new Promise((resolve, reject) => {
    const answer = (it: Answer<unknown>) =>
      "ok" in it ? resolve(it.ok) : reject(new PortError(it.error.kind, it.error.message));
    requests.set(id, { pulse, answer });
    signal.addEventListener("abort", () => send({ type: "abort", id }));
    send({ type: "request", id, call, port, input });
  }).finally(() => requests.delete(id));
}

async function run({ call, name, input }: Extract<ToWorker, { type: "call" }>): Promise<unknown> {
  if (!started) throw new Error("Chalin's module is not loaded.");
  const ports = new Proxy(started.ports, {
    get: (own, port: PortName) => own[port] ?? ((it: unknown, request: Request) => askPage(call, port, it, request)),
  });
  const controller = new AbortController();
  calls.set(call, controller);
  return started.runtime.call(name, input as never, ports, controller.signal).finally(() => calls.delete(call));
}

async function close(): Promise<void> {
  await started?.runtime.close();
  await started?.databases.settled();
}

function report(call: number, work: Promise<unknown>): void {
  work.then(
    (value) => send({ type: "result", call, value }),
    (error) => send({ type: "failure", call, message: messageOf(error) }),
  );
}

function match({ pattern, text, most }: Extract<ToWorker, { type: "match" }>): Matched {
  const start = performance.now();
  return { indexes: matchingLines(pattern, text, most), ms: performance.now() - start };
}

addEventListener("message", ({ data }: MessageEvent<ToWorker>) => {
  if (data.type === "start") report(0, start(data.wasmUrl, data.workspace));
  else if (data.type === "call") report(data.call, run(data));
  else if (data.type === "close") report(data.call, close());
  else if (data.type === "cancel") calls.get(data.call)?.abort();
  else if (data.type === "reply") requests.get(data.id)?.answer(data.answer);
  else if (data.type === "match") send(match(data));
  else requests.get(data.id)?.pulse();
});
