// A question can open while the user is typing something else. Those keys must not answer it.
import { QUIET_MS } from "../../core/screens.ts";

export class TypeAheadGuard {
  readonly #onReady: () => void;
  #timer: NodeJS.Timeout | undefined;

  constructor(onReady: () => void) {
    this.#onReady = onReady;
    this.restart();
  }

  /** Whether the keyboard has been quiet for a moment, since the question came or a stray key did. */
  get isReady(): boolean {
    return this.#timer === undefined;
  }

  restart(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.#onReady();
    }, QUIET_MS);
  }

  dispose(): void {
    clearTimeout(this.#timer);
  }
}
