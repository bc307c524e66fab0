// The open panel in a page: passes the dialog's keys and clicks to the exchange of gestures.
import { CLOSE, Gestures } from "../../core/gestures.ts";
import type { Gesture, ShowPanel } from "../../core/protocol.ts";
import type { Ports } from "../../core/types.ts";
import { ALL_KEY } from "./body.ts";
import { type Surface, showDialog } from "./dialog.ts";
import { PanelView } from "./panel-view.ts";

/** Of the keys with a name, those that mean something in a field and to the panel. */
const SEARCH_KEYS = ["Enter", "Escape", "ArrowUp", "ArrowDown", "PageUp", "PageDown"];

export function panelPorts(place: Element): Pick<Ports, "ui.openPanels" | "ui.panel"> {
  let open: Panels | undefined;
  return {
    async "ui.openPanels"(_input, { signal }) {
      open?.close();
      let panels: Panels | undefined;
      await showDialog<never>(place, signal, (surface) => {
        open = panels = new Panels(surface);
        return undefined;
      });
      panels?.close();
    },
    "ui.panel": (change, { signal }) => open?.next(change, signal) ?? CLOSE,
  };
}

class Panels {
  readonly #surface: Surface<never>;
  readonly #view: PanelView;
  readonly #gestures: Gestures;

  constructor(surface: Surface<never>) {
    const { dialog } = surface;
    this.#surface = surface;
    this.#view = new PanelView(surface, {
      onGesture: (gesture) => {
        if (!this.#gestures.isWaiting) this.#gestures.send(gesture);
        else if (gesture.type === "back") this.#gestures.giveUpIfUnheard();
      },
      onKey: (key) => this.#gestures.isWaiting || this.#press(key),
      onCursor: () => this.#gestures.askForPreviewSoon(),
    });
    this.#gestures = new Gestures(this.#view, {
      press: (key) => this.#press(key),
      onWaiting: (isWaiting) => {
        dialog.ariaBusy = isWaiting ? "true" : null;
      },
      giveUp: () => this.close(),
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
    this.#surface.close(null);
  }

  #onKeyDown(event: KeyboardEvent): void {
    const { target, ctrlKey, metaKey, altKey } = event;
    const isChord = (ctrlKey || metaKey || altKey) && !event.getModifierState("AltGraph");
    const key = isChord ? event.key === "a" && !altKey && ALL_KEY : event.key;
    if (!key || key === "Tab" || event.isComposing || /^F\d+$/.test(key)) return;
    if (target instanceof HTMLInputElement && !SEARCH_KEYS.includes(key)) return;
    const isOnButton = target instanceof HTMLButtonElement && (key === "Enter" || key === " ");
    if (isOnButton && this.#view.id !== undefined) return;
    if (this.#press(key)) event.preventDefault();
  }

  /** Whether the key was used. */
  #press(key: string): boolean {
    if (this.#gestures.hold(key)) {
      if (key === "Escape") this.#gestures.giveUpIfUnheard();
      return true;
    }
    if (this.#view.type(key)) return true;
    const used = this.#view.press(key);
    if (typeof used === "object") this.#gestures.send(used);
    return used !== false;
  }
}
