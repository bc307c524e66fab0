// Draws the current panel, and turns keys and clicks into gestures.
// A control that stays is the same element, so that it keeps the focus through a live panel's redraws.
import { BasePanelView } from "../../core/panels/view.ts";
import type { Gesture, Panel, Tab } from "../../core/protocol.ts";
import { ALL_KEY, type Command, type PanelBody } from "./body.ts";
import { type DialogHandle, dialogHead } from "./dialog.ts";
import { arrange, button, el, focusedNear, redraw, setAttributes, uniqueId } from "./element.ts";
import { ListBody } from "./list-body.ts";
import { PageBody } from "./page-body.ts";
import { drawScreen } from "./screen.ts";

const KEY_NAMES: Record<string, string> = { Escape: "Esc", [ALL_KEY]: "Ctrl+A" };

export interface PanelListener {
  onGesture(gesture: Gesture): void;
  /** A button was clicked that stands for this key. */
  onKey(key: string): void;
  onCursor(): void;
}

export class PanelView extends BasePanelView<PanelBody> {
  readonly #dialog: HTMLDialogElement;
  readonly #listener: PanelListener;
  readonly #trail = el("span", {}, "Working…");
  readonly #summary = el("p", { class: "ch-summary" });
  readonly #tabs = el("div", { class: "ch-tabs", role: "tablist" });
  readonly #notice = el("div", { class: "ch-notice", role: "status" });
  readonly #main = el("div", { class: "ch-main", id: uniqueId() });
  readonly #footer = el("footer");
  readonly #buttons = new Map<string, HTMLElement>();

  constructor(handle: DialogHandle<never>, listener: PanelListener) {
    super();
    this.#dialog = handle.dialog;
    this.#listener = listener;
    this.#dialog.classList.add("ch-panel");
    this.#dialog.append(
      dialogHead(handle, this.#trail),
      this.#summary,
      this.#tabs,
      this.#notice,
      this.#main,
      this.#footer,
    );
  }

  get #list(): ListBody | undefined {
    return this.current?.body instanceof ListBody ? this.current.body : undefined;
  }

  show(panel: Panel): void {
    const { trail, summary, notice } = panel;
    const before = this.current?.body;
    const body = this.enter(panel, () => this.#newBody(panel));
    const above = trail.slice(0, -1).map((title) => `${title} › `);
    redraw(this.#trail, trail, () => [el("span", { class: "ch-muted" }, above), trail.at(-1)]);
    redraw(this.#summary, summary, () => [summary]);
    redraw(this.#notice, notice, () => [notice && drawScreen(notice)]);
    const wasOnTab = this.#tabs.contains(focusedNear(this.#dialog));
    const tab = this.#drawTabs(panel.tabs);
    arrange(this.#main, [body.element]);
    body.update(panel);
    this.#drawCommands();
    // Under another dialog this one is inert, and asking for the focus does nothing.
    const focused = focusedNear(this.#dialog);
    if (body !== before && wasOnTab && tab) tab.focus();
    else if (body !== before || !this.#dialog.contains(focused) || focused?.closest("[hidden]")) body.focus();
  }

  #newBody({ body }: Panel): PanelBody {
    if (body.type === "page") return new PageBody();
    return new ListBody(this.#listener.onGesture, () => {
      this.#drawCommands();
      this.#listener.onCursor();
    });
  }

  /** Returns the current tab's button. */
  #drawTabs(tabs: Tab[]): HTMLElement | undefined {
    const buttons = tabs.map(({ label, isCurrent }, index) => {
      const choose = () => this.#listener.onGesture({ type: "tab", index });
      const tab = this.#button(`tab ${index}`, () => button({ role: "tab", id: uniqueId() }, choose));
      setAttributes(tab, { "aria-selected": isCurrent, tabindex: isCurrent ? 0 : -1, "aria-controls": this.#main.id });
      redraw(tab, label, () => [label]);
      return tab;
    });
    arrange(this.#tabs, buttons);
    const current = buttons[tabs.findIndex((tab) => tab.isCurrent)];
    setAttributes(this.#main, { role: current && "tabpanel", "aria-labelledby": current?.id });
    return current;
  }

  #drawCommands(): void {
    if (!this.current) return;
    const { panel, body } = this.current;
    const leave: Command = { key: "Escape", label: panel.trail.length > 1 ? "back" : "close", isEnabled: true };
    const buttons = [...body.commands(), leave].map(({ key, label, isEnabled }) => {
      const click = () => (key === "Escape" ? this.#listener.onGesture({ type: "back" }) : this.#clickKey(key));
      const hint = () => el("kbd", { "aria-hidden": true }, KEY_NAMES[key] ?? key);
      const attributes = { class: "ch-button", "aria-keyshortcuts": key };
      const element = this.#button(`key ${key} ${label}`, () => button(attributes, click, hint(), label));
      setAttributes(element, { "aria-disabled": !isEnabled });
      return element;
    });
    arrange(this.#footer, buttons);
  }

  /** Some browsers leave the focus in the search on a click, where the key would be a letter to look for. */
  #clickKey(key: string): void {
    if (focusedNear(this.#dialog) === this.#list?.search) this.#list.focus();
    this.#listener.onKey(key);
  }

  #button(name: string, make: () => HTMLElement): HTMLElement {
    const element = this.#buttons.get(name) ?? make();
    this.#buttons.set(name, element);
    return element;
  }

  /** Types a letter that was held back, if the search has the focus. */
  #type(key: string): boolean {
    const search = this.#list?.search;
    if (!search || focusedNear(search) !== search || [...key].length > 1) return false;
    search.value += key;
    return search.dispatchEvent(new Event("input"));
  }

  press(key: string): Gesture | boolean {
    const used = this.#type(key) || this.current?.body.press(key);
    if (used) return used;
    if (key === "Escape") return { type: "back" };
    return this.tabGesture({ ArrowRight: 1, ArrowLeft: -1 }[key] ?? 0) ?? false;
  }
}
