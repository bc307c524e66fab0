// The core in its worker, as the page sees it: calls go there, and requests to ports come back.

import type { CallInput, CallOutput, Core } from "../core/calls.ts";
import { answerOf, type OpenCall, type PortRequest, receive } from "../core/exchange.ts";
import type { Answer } from "../core/protocol.ts";
import type { CallName, Ports } from "../core/types.ts";
import type { ToPage, ToWorker } from "./worker-messages.ts";

export class RemoteCore implements Core {
  readonly #worker: Worker;
  readonly #calls = new Map<number, OpenCall>();
  #lastPanel = 0;
  readonly #requests = new Map<number, AbortController>();
  #lastCall = 0;
  /** Why there can be no more calls. */
  #end: Error | undefined;

  constructor(worker: Worker) {
    this.#worker = worker;
    worker.addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
      const asked = receive(data, this.#calls, this.#requests);
      if (asked) void this.#serve(asked);
    });
    worker.addEventListener("error", ({ message }) =>
      this.#stop(new Error(message || "its worker did not start; see the option workerUrl")),
    );
  }

  async start(wasmUrl: string, workspace: string | undefined): Promise<void> {
    await this.#expect(0, {}, { type: "start", wasmUrl, workspace });
  }

  /** The core's requests on behalf of this call go to `ports`. A cancelled call still gives its result. */
  async call<Name extends CallName>(
    name: Name,
    input: CallInput<Name>,
    ports: Partial<Ports>,
    signal?: AbortSignal,
  ): Promise<CallOutput<Name>> {
    const call = ++this.#lastCall;
    const cancel = () => this.#send({ type: "cancel", call });
    const result = this.#expect(call, ports, { type: "call", call, name, input });
    signal?.addEventListener("abort", cancel);
    if (signal?.aborted) cancel();
    try {
      return (await result) as CallOutput<Name>;
    } finally {
      signal?.removeEventListener("abort", cancel);
    }
  }

  /** Cancels every call, waits until each has recorded how it ended, and ends the worker. */
  async close(): Promise<void> {
    const call = ++this.#lastCall;
    if (!this.#end) await this.#expect(call, {}, { type: "close", call }).catch(() => {});
    this.#stop(new Error("Chalin is closed."));
  }

  #expect(call: number, ports: Partial<Ports>, message: ToWorker): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#end) throw this.#end;
      this.#send(message);
      this.#calls.set(call, { ports, resolve, reject });
    });
  }

  #send(message: ToWorker): void {
    this.#worker.postMessage(message);
  }

  #stop(reason: Error): void {
    this.#end ??= reason;
    this.#worker.terminate();
    for (const request of this.#requests.values()) request.abort();
    for (const call of this.#calls.values()) call.reject(reason);
    this.#calls.clear();
  }

  async #serve(asked: PortRequest): Promise<void> {
    const { id, name } = asked;
    const controller = new AbortController();
    this.#requests.set(id, controller);
    const request = { signal: controller.signal, pulse: () => this.#send({ type: "pulse", id }) };
    // A page's schemas and messages may hold what cannot be cloned.
    const answer = await answerOf(asked, request, (it): Answer<unknown> => JSON.parse(JSON.stringify(it)));
    // The core may abort a panel's request while the reply is on its way. The newest such request is kept,
    // so that the panel gets the abort and sends its gesture again.
    this.#requests.delete(name === "ui.panel" ? this.#lastPanel : id);
    if (name === "ui.panel") this.#lastPanel = id;
    this.#send({ type: "reply", id, answer });
  }
}
