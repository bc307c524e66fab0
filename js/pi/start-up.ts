// Lets Pi start without waiting for the module. The first prompt or command waits for what is left.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { messageOf } from "../core/types.ts";
import { tell } from "./ui.ts";

/** Opening a session keeps Pi's thread busy, so Pi gets this long to draw its screen or give its first answer. */
const HEAD_START_MS = 50;

export function loadFailure(error: unknown): string {
  return `Chalin could not load its module (${messageOf(error)}). Reinstall it, or run \`npm run build\` in its checkout.`;
}

export class StartUp {
  /** Gives why the module could not be loaded, or nothing. */
  readonly #failure: Promise<string | undefined>;
  #due: (() => Promise<void>) | undefined;
  #opening: Promise<void> | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(compiled: Promise<void>) {
    this.#failure = compiled.then(() => undefined, loadFailure);
  }

  /** Runs `open` soon, or as soon as something waits for it. Without the module it runs `withdraw`. */
  schedule(ctx: ExtensionContext, { open, withdraw }: { open(): Promise<void>; withdraw(): void }): void {
    const openOrTell = async () => {
      const failure = await this.#failure;
      if (failure) withdraw();
      const problem = failure ?? (await open().then(() => undefined, messageOf));
      if (problem) tell(ctx, problem, "error");
    };
    // A program may have disposed of the session meanwhile, and then nobody can be told.
    this.#due = () => openOrTell().catch(() => {});
    this.#timer = setTimeout(() => void this.failure(), HEAD_START_MS);
  }

  /** Waits until the session is open. Gives why Chalin cannot work, or nothing. */
  async failure(): Promise<string | undefined> {
    const due = this.#takeDue();
    if (due) this.#opening = due();
    await this.#opening;
    return this.#failure;
  }

  async hasModule(): Promise<boolean> {
    return (await this.#failure) === undefined;
  }

  /** Drops an opening that has not begun, and waits for one that has. Says whether there is a module. */
  async end(): Promise<boolean> {
    this.#takeDue();
    await this.#opening;
    return this.hasModule();
  }

  #takeDue(): (() => Promise<void>) | undefined {
    const due = this.#due;
    this.#due = undefined;
    clearTimeout(this.#timer);
    return due;
  }
}
