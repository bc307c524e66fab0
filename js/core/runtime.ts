// Calls into the core, for any host. After a trap, the next call gets a fresh instance.

import type { CallInput, CallOutput, Core } from "./calls.ts";
import { Instance } from "./instance.ts";
import type { CallName, Instantiate, Ports } from "./types.ts";

export class Runtime implements Core {
  readonly #instantiate: Instantiate;
  readonly #inFlight = new Map<Promise<unknown>, AbortController>();
  #instance: Instance | undefined;

  constructor(instantiate: Instantiate) {
    this.#instantiate = instantiate;
  }

  /** The core's requests on behalf of this call go to `ports`. A cancelled call still gives its result. */
  async call<Name extends CallName>(
    name: Name,
    input: CallInput<Name>,
    ports: Partial<Ports>,
    signal?: AbortSignal,
  ): Promise<CallOutput<Name>> {
    const own = new AbortController();
    const result = this.#liveInstance().call(
      name,
      input,
      ports,
      signal ? AbortSignal.any([signal, own.signal]) : own.signal,
    );
    this.#inFlight.set(result, own);
    try {
      return (await result) as CallOutput<Name>;
    } finally {
      this.#inFlight.delete(result);
    }
  }

  /** Settles once `callAtOnce` can be used. */
  async started(): Promise<void> {
    await this.#liveInstance().starting;
  }

  /** For a call that needs no port. */
  callAtOnce<Name extends CallName>(name: Name, input: CallInput<Name>): CallOutput<Name> {
    return this.#liveInstance().callAtOnce(name, input) as CallOutput<Name>;
  }

  #liveInstance(): Instance {
    if (!this.#instance || this.#instance.crashed) this.#instance = new Instance(this.#instantiate);
    return this.#instance;
  }

  /** Cancels every call, waits until each has recorded how it ended, and lets go of the instance. */
  async close(): Promise<void> {
    for (const controller of this.#inFlight.values()) controller.abort();
    await Promise.allSettled(this.#inFlight.keys());
    if (this.#inFlight.size === 0) this.#instance?.dispose();
  }
}
