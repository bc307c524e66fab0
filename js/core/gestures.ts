// The exchange between an open panel and the core, which asks for one gesture at a time. It loses no key
// and no gesture between two requests, and knows neither what a key means nor how a panel is drawn.
import type { Gesture, Panel, Screen, ShowPanel } from "./protocol.ts";

/** How long a user who wants out waits for a core that does not ask. */
const PATIENCE_MS = 1000;
export const CLOSE: Gesture = { type: "close" };

/** What draws the panel. */
interface View {
  readonly id: string | undefined;
  show(panel: Panel): void;
  preview(row: string, screen: Screen): void;
  /** The gesture that asks for the preview of the cursor's row, if that is still to be asked for. */
  takeFocus(): Gesture | undefined;
}

/** What a host does its own way. */
interface Shell {
  /** Takes a key that was held, as if it were pressed now. */
  press(key: string): void;
  /** True from a gesture until the core asks for the next. */
  onWaiting(isWaiting: boolean): void;
  /** Closes the panels without the core. */
  giveUp(): void;
}

export class Gestures {
  readonly #view: View;
  readonly #shell: Shell;
  #answer: ((gesture: Gesture) => void) | undefined;
  /** A gesture that was made while the core was not asking, or that it did not hear. */
  #owed: Gesture | undefined;
  /** Keys that follow a gesture are meant for the frame that it leads to. */
  #held: string[] | undefined = [];
  #isClosed = false;
  #patience: ReturnType<typeof setTimeout> | undefined;
  #preview: ReturnType<typeof setTimeout> | undefined;

  constructor(view: View, shell: Shell) {
    this.#view = view;
    this.#shell = shell;
  }

  /** Whether the frame that is shown is about to be replaced. */
  get isWaiting(): boolean {
    return this.#held !== undefined;
  }

  /** Serves `ui.panel`. */
  next(change: ShowPanel, signal: AbortSignal): Promise<Gesture> {
    if (this.#isClosed) return Promise.resolve(CLOSE);
    const idBefore = this.#view.id;
    if (change.type === "panel") this.#view.show(change.panel);
    else this.#view.preview(change.row, change.screen);
    // The core no longer reads this answer, but the request ends only with one.
    if (signal.aborted) return Promise.resolve(CLOSE);
    const { promise, resolve } = Promise.withResolvers<Gesture>();
    let given: Gesture | undefined;
    const answer = (gesture: Gesture) => {
      given = gesture;
      resolve(gesture);
    };
    signal.addEventListener("abort", () => {
      if (this.#answer === answer) this.#answer = undefined;
      // The abort has crossed the answer on its way.
      if (given && given.type !== "focus") this.#owed = given;
      resolve(CLOSE);
    });
    this.#answer = answer;
    this.#catchUp(idBefore === this.#view.id);
    return promise;
  }

  /** Keeps the key for the next frame if one is awaited, and tells whether it did. */
  hold(key: string): boolean {
    this.#held?.push(key);
    return this.isWaiting;
  }

  send(gesture: Gesture): void {
    const answer = this.#answer;
    [this.#answer, this.#held] = [undefined, []];
    this.#shell.onWaiting(true);
    if (answer) answer(gesture);
    else this.#owed = gesture;
  }

  /** For a user who wants out. */
  giveUpIfUnheard(): void {
    if (this.isWaiting) this.#patience ??= setTimeout(() => this.#shell.giveUp(), PATIENCE_MS);
  }

  /** After all that came together, so that its gesture goes first and the rows passed on the way cost nothing. */
  askForPreviewSoon(): void {
    clearTimeout(this.#preview);
    this.#preview = setTimeout(() => this.#askForPreview());
  }

  /** What was typed ahead of another dialog must not act on the panel after it. */
  dropHeld(): void {
    if (!this.#held) return;
    this.#held = [];
    this.#stopTimers();
  }

  close(): void {
    this.#isClosed = true;
    this.#stopTimers();
    this.#answer?.(CLOSE);
  }

  #catchUp(isSamePanel: boolean): void {
    const [owed, held] = [this.#owed, this.#held ?? []];
    [this.#owed, this.#held] = [undefined, undefined];
    this.#stopTimers();
    this.#shell.onWaiting(false);
    if (owed && (isSamePanel || owed.type === "close")) this.send(owed);
    for (const key of held) this.#shell.press(key);
    this.#askForPreview();
  }

  /** The frame stays as it is, so keys go on working meanwhile. */
  #askForPreview(): void {
    const answer = this.#answer;
    const gesture = answer && this.#view.takeFocus();
    if (!answer || !gesture) return;
    this.#answer = undefined;
    answer(gesture);
  }

  #stopTimers(): void {
    clearTimeout(this.#patience);
    clearTimeout(this.#preview);
    this.#patience = undefined;
  }
}
