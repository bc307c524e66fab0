// A panel's body that is a list: its search, its keys, and the preview of the row under the cursor.
import { ListPanel } from "../../core/panels/list-panel.ts";
import type { Gesture, Panel, Screen } from "../../core/protocol.ts";
import { ALL_KEY, type Command, type PanelBody } from "./body.ts";
import { el, focusedNear, redraw } from "./element.ts";
import { List } from "./list.ts";
import { updateScreen } from "./screen.ts";

const NO_SCREEN: Screen = { title: "", tone: "info", parts: [] };

export class ListBody implements PanelBody {
  readonly element = el("div", { class: "ch-list-body" });
  readonly search = el("input", { type: "search", "aria-label": "Search", placeholder: "Search ( / )" });
  readonly #count = el("span", { class: "ch-muted", role: "status" });
  readonly #searchBar = el("div", { class: "ch-search" }, this.search, this.#count);
  readonly #empty = el("p", { class: "ch-empty", tabindex: -1 });
  readonly #screen = el("div", { class: "ch-screen" });
  readonly #preview = el("section", { class: "ch-preview", "aria-label": "Preview", tabindex: 0 }, this.#screen);
  readonly #list: List;
  readonly #panel: ListPanel;
  #previewed: string | undefined;

  constructor(send: (gesture: Gesture) => void, onChange: () => void) {
    const open = () => {
      const gesture = this.#panel.openGesture();
      if (gesture) send(gesture);
    };
    this.#list = new List({
      // If rows have previews or keys, a click only selects one, and a double click opens it.
      onClick: () =>
        this.#panel.settings.hasPreviews || this.#panel.keys.some((key) => key.target !== "panel") || open(),
      onDoubleClick: open,
      onChange: () => {
        this.#refresh();
        onChange();
      },
      controller: this.search,
    });
    this.#panel = new ListPanel(this.#list);
    this.search.addEventListener("input", () => this.#list.filter(this.search.value));
    this.element.append(
      el("div", { class: "ch-rows" }, this.#searchBar, this.#list.element, this.#empty),
      this.#preview,
    );
  }

  update({ body, keys, trail }: Panel): void {
    if (body.type !== "list") return;
    this.#panel.update(body, keys);
    // The list needs its height in order to draw its rows.
    this.#showParts(body.rows.length === 0 && !this.#list.query.trim());
    redraw(this.#empty, body.empty, () => [body.empty]);
    this.#list.update(
      trail.at(-1) ?? "",
      body.rows,
      keys.some((key) => key.target === "rows"),
      body.graph,
    );
    this.#refresh();
  }

  focus(): void {
    (this.#empty.hidden ? this.#list.element : this.#empty).focus();
  }

  takeFocus(): Gesture | undefined {
    return this.#panel.takeFocus();
  }

  preview(row: string, screen: Screen): void {
    this.#panel.setPreview(row, screen);
    this.#refresh();
  }

  #showParts(isEmpty: boolean): void {
    this.#preview.hidden = isEmpty || !this.#panel.settings.hasPreviews;
    this.#list.element.hidden = isEmpty;
    this.#empty.hidden = !isEmpty;
  }

  #refresh(): void {
    this.#searchBar.hidden = !this.#panel.isSearchable;
    this.#showParts(this.#list.rows.length === 0);
    const { current, counts } = this.#list;
    redraw(this.#count, counts, () => [counts]);
    // The last preview stays until this row's comes, or each step of the cursor would flicker.
    const screen = current ? this.#panel.previewOf(current.id) : NO_SCREEN;
    this.#preview.ariaBusy = String(!screen);
    if (!screen) return;
    if (this.#previewed !== current?.id) this.#preview.scrollTop = 0;
    this.#previewed = current?.id;
    updateScreen(this.#screen, screen);
  }

  commands(): Command[] {
    const hasRows = this.#list.rows.length > 0;
    const opens = hasRows && this.#panel.settings.opens;
    const keys = this.#panel.keys.filter((key) => hasRows || key.target === "panel");
    return [
      ...(opens ? [{ key: "Enter", label: opens, isEnabled: Boolean(this.#list.current) }] : []),
      ...keys.map((key) => ({ key: key.letter, label: key.label, isEnabled: this.#panel.isEnabled(key) })),
      ...(this.#panel.isTickable ? [{ key: ALL_KEY, label: "tick all", isEnabled: true }] : []),
    ];
  }

  press(key: string): Gesture | boolean {
    const list = this.#list;
    const focused = focusedNear(this.element);
    if (key === "Escape") return (focused === this.search || this.search.value !== "") && this.#endSearch("");
    if (focused === this.search) return key === "Enter" ? this.#endSearch(this.search.value) : list.press(key);
    // The preview scrolls by itself.
    if (focused !== this.#preview && list.press(key)) return true;
    if (key === "Enter") return this.#panel.openGesture() ?? true;
    if (key === "/" && this.#panel.isSearchable) this.search.focus();
    else if (key === " " && this.#panel.isTickable) list.toggle(list.current ? [list.current] : []);
    else if (key === ALL_KEY && this.#panel.isTickable) list.toggle(list.shown);
    else return this.#panel.pressLetter(key);
    return true;
  }

  #endSearch(query: string): true {
    if (query !== this.search.value) {
      this.search.value = query;
      this.#list.filter(query);
    }
    this.focus();
    return true;
  }
}
