// Matches `grep`'s pattern in a worker. A regular expression can backtrack for years, and only
// ending its thread stops it.
import type { Matched, ToWorker } from "../worker-messages.ts";

/** The time limit for all the matching of one search. Starting the worker and reading files do not count. */
const MATCHING_SECONDS = 5;

export interface Matcher {
  /** The indexes of the first `most` lines that match. One file at a time. */
  match(name: string, text: string, most: number): Promise<number[]>;
  close(): void;
}

export type OpenMatcher = (pattern: RegExp, signal?: AbortSignal) => Matcher;

const NO_WORKER = "grep could not start its worker. Try again; if that fails too, the page must be reloaded.";
const tooSlow = (name: string) =>
  `grep was stopped in ${name}, after ${MATCHING_SECONDS} seconds of matching. The pattern probably backtracks: ` +
  "take out nested or adjacent repeats such as (\\w+\\s*)+ or .*.*, set literal, or narrow path or glob.";

/** Each search has a worker of its own, so that ending it harms no other work. */
export const workerMatcher =
  (startWorker: () => Worker): OpenMatcher =>
  (pattern, signal) => {
    let worker: Worker | undefined;
    let leftMs = MATCHING_SECONDS * 1000;

    function ask(to: Worker, text: string, most: number, deadline?: { ms: number; message: string }): Promise<Matched> {
      signal?.throwIfAborted();
      const { promise, resolve, reject } = Promise.withResolvers<Matched>();
      const abort = () => reject(signal?.reason);
      const timer = deadline && setTimeout(() => reject(new Error(deadline.message)), deadline.ms);
      signal?.addEventListener("abort", abort);
      to.onmessage = ({ data }: MessageEvent<Matched>) => resolve(data);
      to.onerror = (event) => {
        event.preventDefault();
        reject(new Error(event.message ? `grep could not match the pattern: ${event.message}` : NO_WORKER));
      };
      to.postMessage({ type: "match", pattern, text, most } satisfies ToWorker);
      return promise.finally(() => {
        clearTimeout(timer);
        signal?.removeEventListener("abort", abort);
      });
    }

    return {
      async match(name, text, most) {
        if (!worker) {
          worker = startWorker();
          // This runs no pattern. It waits for the script, so that a slow network is not blamed on one.
          await ask(worker, "", 0);
        }
        const { indexes, ms } = await ask(worker, text, most, { ms: leftMs, message: tooSlow(name) });
        leftMs -= ms;
        return indexes;
      },
      close: () => worker?.terminate(),
    };
  };
