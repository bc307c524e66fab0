// One instance of the module, from its first call to its first trap.
import { answerOf, type OpenCall, type PortRequest, receive } from "./exchange.ts";
import { KeptRequests } from "./kept-requests.ts";
import type { Outgoing } from "./protocol.ts";
import { type Exports, type Instantiate, messageOf, type Ports, type Request } from "./types.ts";

type Timer = ReturnType<typeof setTimeout>;

export class Instance {
  /** Settles once it can be entered. Nothing if it could be from the start. */
  readonly starting: Promise<void> | undefined;
  #exports: Exports | undefined;
  #crashed = false;
  #panic: string | undefined;
  #lastCall = 0;
  readonly #module: ReturnType<Instantiate>;
  readonly #outbox: Outgoing<unknown>[] = [];
  readonly #calls = new Map<number, OpenCall>();
  readonly #requests = new Map<number, AbortController>();
  readonly #kept = new KeptRequests();
  readonly #timers = new Set<Timer>();

  constructor(instantiate: Instantiate) {
    this.#module = instantiate({
      send: (message) => this.#outbox.push(message),
      // The timer's callback is still running in the module, so the reply waits until it has returned.
      timerFired: (id) => queueMicrotask(() => this.#enter((core) => core.reply(id, toJson({ ok: null })))),
      setTimeout: (callback, ms) => {
        const timer = setTimeout(() => {
          this.#timers.delete(timer);
          callback();
        }, ms);
        this.#timers.add(timer);
        return timer;
      },
      clearTimeout: (timer: Timer) => {
        this.#timers.delete(timer);
        clearTimeout(timer);
      },
      panicked: (message) => {
        this.#panic = message;
      },
    });
    const { exports } = this.#module;
    if (exports instanceof Promise) this.starting = this.#start(exports);
    else this.#exports = exports;
  }

  async #start(exports: Promise<Exports>): Promise<void> {
    try {
      this.#exports = await exports;
    } catch (error) {
      this.dispose();
      throw error;
    }
  }

  get crashed(): boolean {
    return this.#crashed;
  }

  /** Stops the module's timers and closes its files. It is not entered again. */
  dispose(): void {
    this.#crashed = true;
    for (const timer of this.#timers) clearTimeout(timer);
    this.#kept.clear();
    this.#module.dispose();
  }

  async call(name: string, input: unknown, ports: Partial<Ports>, signal: AbortSignal): Promise<unknown> {
    if (!this.#exports) await this.starting;
    if (this.#crashed) throw new Error("Chalin has stopped before this call began. Try again.");
    const id = ++this.#lastCall;
    const json = toJson(input);
    const result = new Promise((resolve, reject) => this.#calls.set(id, { ports, resolve, reject }));
    const cancel = () => this.#enter((core) => core.cancel(id));
    signal.addEventListener("abort", cancel);
    this.#enter((core) => core.call(id, name, json));
    if (signal.aborted) cancel();
    try {
      return await result;
    } finally {
      signal.removeEventListener("abort", cancel);
    }
  }

  /** For a call that makes no request, and so has ended when the module returns. */
  callAtOnce(name: string, input: unknown): unknown {
    const id = ++this.#lastCall;
    const json = toJson(input);
    let outcome = (): unknown => {
      throw new Error(`The call ${name} did not end at once.`);
    };
    this.#calls.set(id, {
      ports: {},
      resolve(value) {
        outcome = () => value;
      },
      reject(error) {
        outcome = () => {
          throw error;
        };
      },
    });
    this.#enter((core) => core.call(id, name, json));
    return outcome();
  }

  /** The only way into the module, so this one `catch` sees every trap. */
  #enter(action: (core: Exports) => void): void {
    if (this.#crashed || !this.#exports) return;
    try {
      action(this.#exports);
    } catch (trap) {
      this.#crash(trap);
    }
    for (let message = this.#outbox.shift(); message !== undefined; message = this.#outbox.shift()) {
      const whole = this.#kept.makeWhole(message);
      const asked = whole && receive(whole, this.#calls, this.#requests);
      if (asked) void this.#serve(asked);
    }
  }

  /** No destructor ran in the module, so all that it held is released from here. */
  #crash(trap: unknown): void {
    this.#crashed = true;
    this.#outbox.length = 0;
    for (const request of this.#requests.values()) request.abort();
    this.dispose();
    const cause = (this.#panic ?? messageOf(trap)).replaceAll("\n", " ");
    const error = new Error(
      `Chalin hit an internal error and stopped its work in progress (${cause}). ` +
        "Files that were already changed stay changed. The next call starts afresh.",
    );
    for (const call of this.#calls.values()) call.reject(error);
  }

  async #serve(asked: PortRequest): Promise<void> {
    const { id } = asked;
    const controller = new AbortController();
    this.#requests.set(id, controller);
    const request: Request = { signal: controller.signal, pulse: () => this.#enter((core) => core.pulse(id)) };
    // Awaited even if the port throws at once, which therefore cannot recurse into the core.
    const answer = await answerOf(asked, request, toJson);
    this.#requests.delete(id);
    this.#enter((core) => core.reply(id, answer));
  }
}

/** Half of an emoji, as a cut leaves it, would make the core reject the whole message. */
function toJson(value: unknown): string {
  const json = JSON.stringify(value ?? null);
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\(?:\\|ud[89a-f][0-9a-f]{2})/g, (found) => (found === "\\\\" ? found : "\ufffd"));
}
