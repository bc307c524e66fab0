// The open panel in the terminal: passes Pi's input to the exchange of gestures, and shows when the core is busy.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Gestures } from "../../core/gestures.ts";
import type { Gesture, ShowPanel } from "../../core/protocol.ts";
import type { Ports } from "../../core/types.ts";
import { type Surface, showDialog, type View } from "./dialog.ts";
import { isCancel, isClose } from "./keys.ts";
import { PanelView } from "./panel-view.ts";

const BUSY_AFTER_MS = 300;

export function panelPorts(ctx: ExtensionContext): Pick<Ports, "ui.openPanels" | "ui.panel"> {
  let place = Promise.withResolvers<Panels>();
  let wasOpened = false;
  return {
    "ui.openPanels": async (_input, { signal }) => {
      if (wasOpened) place = Promise.withResolvers();
      wasOpened = true;
      await showDialog<null>(ctx.ui, { signal }, (surface) => {
        const panels = new Panels(surface);
        place.resolve(panels);
        return panels;
      });
    },
    "ui.panel": async (change, { signal }) => (await place.promise).next(change, signal),
  };
}

export class Panels implements View {
  readonly #surface: Surface<null>;
  readonly #view: PanelView;
  readonly #gestures: Gestures;
  #isBusy = false;
  #busyTimer: NodeJS.Timeout | undefined;

  constructor(surface: Surface<null>) {
    this.#surface = surface;
    this.#view = new PanelView(surface.theme);
    this.#gestures = new Gestures(this.#view, {
      press: (input) => this.handleInput(input),
      onWaiting: (isWaiting) => this.#onWaiting(isWaiting),
      giveUp: () => surface.close(null),
    });
  }

  next(change: ShowPanel, signal: AbortSignal): Promise<Gesture> {
    const gesture = this.#gestures.next(change, signal);
    this.#surface.redraw();
    return gesture;
  }

  handleInput(input: string): void {
    if (!this.#gestures.hold(input)) {
      const gesture = this.#view.press(input);
      if (gesture) this.#gestures.send(gesture);
      else this.#gestures.askForPreviewSoon();
    }
    if (isCancel(input) || isClose(input)) this.#gestures.giveUpIfUnheard();
  }

  #onWaiting(isWaiting: boolean): void {
    clearTimeout(this.#busyTimer);
    this.#isBusy = false;
    if (!isWaiting) return;
    this.#busyTimer = setTimeout(() => {
      this.#isBusy = this.#view.isFocused;
      this.#surface.redraw();
    }, BUSY_AFTER_MS);
  }

  setFocus(isFocused: boolean): void {
    this.#view.isFocused = isFocused;
    if (isFocused) return;
    this.#gestures.dropHeld();
    clearTimeout(this.#busyTimer);
  }

  scroll(lines: number): void {
    this.#view.scroll(lines);
    this.#gestures.askForPreviewSoon();
  }

  render(width: number, height: number): string[] {
    return this.#view.render(width, height, this.#isBusy);
  }

  invalidate(): void {
    this.#view.invalidate();
  }

  dispose(): void {
    clearTimeout(this.#busyTimer);
    this.#gestures.close();
  }
}
