// Locks for the page and its worker: Web Locks where tabs share a workspace, and a table where they do not.
import type { Holder } from "../core/protocol.ts";
import type { Request } from "../core/types.ts";

/** Settles once another can take the lock. */
export type Release = () => Promise<void>;

export interface Locks {
  /** Gives nothing if another holder has the lock. */
  take(name: string): Promise<Release | undefined>;
  /** Runs work in the order in which it was asked for. Shared work may overlap. */
  inTurn<T>(mode: LockMode, work: () => Promise<T>): Promise<T>;
}

/** Web Locks, which the browser frees when their tab closes or crashes. */
export function webLocks(workspace: string): Locks {
  const scope = `chalin/${encodeURIComponent(workspace)}`;
  return {
    take: (name) =>
      new Promise((resolve, reject) => {
        const freed: Promise<unknown> = navigator.locks.request(`${scope}:${name}`, { ifAvailable: true }, (lock) =>
          lock
            ? new Promise<void>((free) => resolve(async () => void (await Promise.all([free(), freed]))))
            : resolve(undefined),
        );
        freed.catch(reject);
      }),
    inTurn: async (mode, work) => await navigator.locks.request(scope, { mode }, work),
  };
}

export function localLocks(): Locks {
  const held = new Set<string>();
  const next = queue();
  return {
    async take(name) {
      if (held.has(name)) return undefined;
      held.add(name);
      return async () => void held.delete(name);
    },
    inTurn: (_mode, work) => next(work),
  };
}

/** Runs one piece of work at a time. */
export function queue(): <T>(work: () => Promise<T>) => Promise<T> {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = result.catch(() => {});
    return result;
  };
}

/**
 * Serves a lock port. Releasing takes time here, so takes and releases share one queue: otherwise
 * the core would find its own lock still held.
 */
export class LockHolder {
  readonly #next = queue();

  hold(take: () => Promise<Release | undefined>, { signal, pulse }: Request): Promise<Holder> {
    const taken = this.#next(take);
    return new Promise((resolve, reject) => {
      const release = () => this.#next(async () => (await taken)?.()).then(() => reject(signal.reason), reject);
      signal.addEventListener("abort", release);
      taken.then((lock) => (lock ? pulse() : resolve("liveProcess")), reject);
    });
  }

  /** Settles when every release that has begun is complete. */
  settled(): Promise<void> {
    return this.#next(async () => {});
  }
}
