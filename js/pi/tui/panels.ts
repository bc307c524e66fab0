// The open panel in the terminal: passes Pi's input to the exchange of gestures, and shows when the core is busy.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Gestures } from "../../core/panels/gestures.ts";
import type { Gesture, ShowPanel } from "../../core/protocol.ts";
import type { Ports } from "../../core/types.ts";
import { type DialogHandle, showDialog, type View } from "./dialog.ts";
import { isCancel, isClose } from "./keys.ts";
import { PanelView } from "./panel-view.ts";

const BUSY_AFTER_MS = 300;

export function panelPorts(ctx: ExtensionContext): Pick<Ports, "ui.openPanels" | "ui.panel"> {
  let opened = Promise.withResolvers<Panels>();
  let wasOpened = false;
  return {
    "ui.openPanels": async (_input, { signal }) => {
      if (wasOpened) opened = Promise.withResolvers();
      wasOpened = true;
      await showDialog<null>(ctx.ui, { signal }, (handle) => {
        const panels = new Panels(handle);
        opened.resolve(panels);
        return panels;
      });
    },
    "ui.panel": async (change, { signal }) => (await opened.promise).next(change, signal),
  };
}

export class Panels implements View {
  readonly #handle: DialogHandle<null>;
  readonly #view: PanelView;
  readonly #gestures: Gestures;
  #isBusy = false;
  #busyTimer: NodeJS.Timeout | undefined;

  constructor(handle: DialogHandle<null>) {
    this.#handle = handle;
    this.#view = new PanelView(handle.theme);
    this.#gestures = new Gestures(this.#view, {
      isExitKey: (input) => isCancel(input) || isClose(input),
      onWaiting: (isWaiting) => this.#onWaiting(isWaiting),
      forceClose: () => handle.close(null),
    });
  }

  next(change: ShowPanel, signal: AbortSignal): Promise<Gesture> {
    const gesture = this.#gestures.next(change, signal);
    this.#handle.redraw();
    return gesture;
  }

  handleInput(input: string): void {
    this.#gestures.press(input);
  }

  #onWaiting(isWaiting: boolean): void {
    clearTimeout(this.#busyTimer);
    this.#isBusy = false;
    if (!isWaiting) return;
    this.#busyTimer = setTimeout(() => {
      this.#isBusy = this.#view.isFocused;
      this.#handle.redraw();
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
