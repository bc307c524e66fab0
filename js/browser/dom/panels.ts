// The open panel in a page: passes the dialog's keys and clicks to the exchange of gestures.
import { CLOSE, Gestures } from "../../core/panels/gestures.ts";
import type { Gesture, ShowPanel } from "../../core/protocol.ts";
import type { Ports } from "../../core/types.ts";
import { ALL_KEY } from "./body.ts";
import { type DialogHandle, showDialog } from "./dialog.ts";
import { PanelView } from "./panel-view.ts";

/** The keys that go to the panel while the search field has the focus. */
const SEARCH_KEYS = ["Enter", "Escape", "ArrowUp", "ArrowDown", "PageUp", "PageDown"];

export function panelPorts(place: Element): Pick<Ports, "ui.openPanels" | "ui.panel"> {
  let open: Panels | undefined;
  return {
    async "ui.openPanels"(_input, { signal }) {
      open?.close();
      let panels: Panels | undefined;
      await showDialog<never>(place, signal, (handle) => {
        open = panels = new Panels(handle);
        return undefined;
      });
      panels?.close();
    },
    "ui.panel": (change, { signal }) => open?.next(change, signal) ?? CLOSE,
  };
}

class Panels {
  readonly #handle: DialogHandle<never>;
  readonly #view: PanelView;
  readonly #gestures: Gestures;

  constructor(handle: DialogHandle<never>) {
    const { dialog } = handle;
    this.#handle = handle;
    this.#view = new PanelView(handle, {
      onGesture: (gesture) => this.#gestures.click(gesture),
      onKey: (key) => this.#gestures.isWaiting || this.#gestures.press(key),
      onCursor: () => this.#gestures.askForPreviewSoon(),
    });
    this.#gestures = new Gestures(this.#view, {
      // A worker can be slow to answer, so only a second Escape forces the dialog to close.
      isExitKey: (key, wasHeld) => key === "Escape" && wasHeld,
      onWaiting: (isWaiting) => {
        dialog.ariaBusy = isWaiting ? "true" : null;
      },
      forceClose: () => this.close(),
    });
    dialog.addEventListener("keydown", (event) => this.#onKeyDown(event));
    dialog.addEventListener("focusout", ({ relatedTarget }) => {
      if (relatedTarget instanceof Node && !dialog.contains(relatedTarget)) this.#gestures.dropHeld();
    });
  }

  next(change: ShowPanel, signal: AbortSignal): Promise<Gesture> {
    return this.#gestures.next(change, signal);
  }

  close(): void {
    this.#gestures.close();
    this.#handle.close(null);
  }

  #onKeyDown(event: KeyboardEvent): void {
    const { target, ctrlKey, metaKey, altKey } = event;
    const isChord = (ctrlKey || metaKey || altKey) && !event.getModifierState("AltGraph");
    const key = isChord ? event.key === "a" && !altKey && ALL_KEY : event.key;
    if (!key || key === "Tab" || event.isComposing || /^F\d+$/.test(key)) return;
    if (target instanceof HTMLInputElement && !SEARCH_KEYS.includes(key)) return;
    const isOnButton = target instanceof HTMLButtonElement && (key === "Enter" || key === " ");
    if (isOnButton && this.#view.id !== undefined) return;
    if (this.#gestures.press(key)) event.preventDefault();
  }
}
