// One call of the primary agent, as the core watches it: it runs when the core lets it, and the core hears how it ended.
import type { CallNews } from "./protocol.ts";
import type { Ports } from "./types.ts";

export type Ending = Exclude<CallNews, "waited">;

export class WatchedCall {
  /** Settles when the call may run. It never fails. */
  readonly released: Promise<void>;
  #news = Promise.withResolvers<CallNews>();
  #ending: Ending | undefined;

  /** `watch` makes the call `watchCall`, which goes on long after the agent's call. */
  constructor(watch: (ports: Pick<Ports, "primary.runCall">) => Promise<unknown>) {
    const { promise, resolve: release } = Promise.withResolvers<void>();
    this.released = promise;
    const runCall = () => {
      release();
      this.#news = Promise.withResolvers();
      return this.#ending ?? this.#news.promise;
    };
    // A failure to watch must not fail the call.
    watch({ "primary.runCall": runCall }).then(
      () => release(),
      () => release(),
    );
  }

  noteWait(): void {
    this.#news.resolve("waited");
  }

  /** Only the first ending counts. */
  end(ending: Ending): void {
    this.#ending ??= ending;
    this.#news.resolve(this.#ending);
  }
}
