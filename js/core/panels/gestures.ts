// The exchange between an open panel and the core, which asks for one gesture at a time. It loses no key
// and no gesture between two requests, and knows neither what a key means nor how a panel is drawn.
import type { Gesture, ShowPanel } from "../protocol.ts";
import type { BasePanelView } from "./view.ts";

/** After an exit key, the panels close by themselves if the core asks for no gesture within this time. */
const FORCE_CLOSE_MS = 1000;
export const CLOSE: Gesture = { type: "close" };

/** The dialog that the panels are shown in. */
interface PanelDialog {
  /** Whether this key starts the timer that forces a close. `wasHeld` if it was pressed while the core was busy. */
  isExitKey(key: string, wasHeld: boolean): boolean;
  /** True from a gesture until the core asks for the next. */
  onWaiting(isWaiting: boolean): void;
  /** Closes the panels without the core. */
  forceClose(): void;
}

export class Gestures {
  readonly #view: BasePanelView;
  readonly #dialog: PanelDialog;
  #answer: ((gesture: Gesture) => void) | undefined;
  /** A gesture that was made while the core was not asking, or that it did not read. */
  #undelivered: Gesture | undefined;
  /** Keys that follow a gesture are meant for the frame that it leads to. */
  #held: string[] | undefined = [];
  #isClosed = false;
  #forceCloseTimer: ReturnType<typeof setTimeout> | undefined;
  #previewTimer: ReturnType<typeof setTimeout> | undefined;

  constructor(view: BasePanelView, dialog: PanelDialog) {
    this.#view = view;
    this.#dialog = dialog;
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
      // The core aborted before it read the gesture, so the next request gets it again.
      if (given && given.type !== "focus") this.#undelivered = given;
      resolve(CLOSE);
    });
    this.#answer = answer;
    this.#replay(idBefore === this.#view.id);
    return promise;
  }

  /** Passes a key to the view, or holds it for the next frame. False if the view has no use for it. */
  press(key: string): boolean {
    const wasHeld = this.isWaiting;
    this.#held?.push(key);
    const result = wasHeld || this.#view.press(key);
    if (typeof result === "object") this.#send(result);
    else if (!wasHeld) this.askForPreviewSoon();
    if (this.#dialog.isExitKey(key, wasHeld)) this.#forceCloseSoon();
    return Boolean(result);
  }

  /** Unlike a key, a click is dropped while the core is busy, since it was aimed at the old frame. */
  click(gesture: Gesture): void {
    if (!this.isWaiting) this.#send(gesture);
    else if (gesture.type === "back") this.#forceCloseSoon();
  }

  #send(gesture: Gesture): void {
    const answer = this.#answer;
    this.#answer = undefined;
    this.#held = [];
    this.#dialog.onWaiting(true);
    if (answer) answer(gesture);
    else this.#undelivered = gesture;
  }

  #forceCloseSoon(): void {
    if (this.isWaiting) this.#forceCloseTimer ??= setTimeout(() => this.#dialog.forceClose(), FORCE_CLOSE_MS);
  }

  /** Waits for the keys that came together, so that their gesture goes first and skipped rows need no preview. */
  askForPreviewSoon(): void {
    clearTimeout(this.#previewTimer);
    this.#previewTimer = setTimeout(() => this.#askForPreview());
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

  #replay(isSamePanel: boolean): void {
    const undelivered = this.#undelivered;
    const held = this.#held ?? [];
    this.#undelivered = undefined;
    this.#held = undefined;
    this.#stopTimers();
    this.#dialog.onWaiting(false);
    if (undelivered && (isSamePanel || undelivered.type === "close")) this.#send(undelivered);
    for (const key of held) this.press(key);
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
    clearTimeout(this.#forceCloseTimer);
    clearTimeout(this.#previewTimer);
    this.#forceCloseTimer = undefined;
  }
}
