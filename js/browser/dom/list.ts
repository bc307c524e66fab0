// A list in a page. Only the rows in sight are elements, so its length costs little.
// One that comes with a graph has its boxes for rows, except during a search.
import { ListState } from "../../core/panels/list.ts";
import type { Graph, Row } from "../../core/protocol.ts";
import { arrange, el, redraw, setAttributes, uniqueId } from "./element.ts";
import { GraphDrawing } from "./graph.ts";
import { drawRow, measure } from "./row.ts";

/** The style sheet has the same height. */
const ROW_REMS = 2.125;
const SPARE_ROWS = 10;

export interface ListOptions {
  onClick(row: Row): void;
  onDoubleClick?(row: Row): void;
  /** The cursor or the ticks changed. */
  onChange?(): void;
  /** A field that has the focus while its keys move the cursor. */
  controller: HTMLElement;
}

export class List extends ListState {
  readonly element = el("div", { class: "ch-list", role: "listbox", tabindex: 0, id: uniqueId() });
  readonly #options: ListOptions;
  readonly #canvas = el("div", { role: "presentation" });
  readonly #drawing = new GraphDrawing("presentation", (id) => this.#option(id));
  #graph: Graph | undefined;
  /** Rows, and the headings between them. */
  #lines: (Row | string)[] = [];
  #lineOf: number[] = [];
  #elements = new Map<string, HTMLElement>();
  #columns = measure([]);
  #isTickable = false;

  constructor(options: ListOptions) {
    super();
    this.#options = options;
    setAttributes(options.controller, { "aria-controls": this.element.id });
    this.element.addEventListener("scroll", () => this.#draw());
    // This also fires when the list is put back into the page, which resets its scroll position.
    new ResizeObserver(() => this.#reveal()).observe(this.element);
  }

  update(label: string, rows: Row[], isTickable: boolean, graph?: Graph): void {
    this.#graph = graph;
    if (graph) this.#drawing.update(graph);
    this.setRows(graph ? inOrderOfBoxes(rows, graph) : rows);
    this.#isTickable = isTickable;
    this.#columns = measure(this.rows);
    setAttributes(this.element, { "aria-label": label, "aria-multiselectable": isTickable || undefined });
    this.#layOut();
    this.#draw();
  }

  override filter(query: string): void {
    const before = this.rows;
    super.filter(query);
    if (this.rows !== before) this.#columns = measure(this.rows);
    this.#layOut();
    this.#onCursorMoved();
  }

  override select(id: string): void {
    super.select(id);
    this.#onCursorMoved();
  }

  override move(rows: number): void {
    super.move(rows);
    this.#onCursorMoved();
  }

  override toggle(rows: Row[]): void {
    super.toggle(rows);
    this.#draw();
    this.#options.onChange?.();
  }

  /** Whether the key is one that moves. */
  press(key: string): boolean {
    const page = Math.max(Math.floor(this.element.clientHeight / rowHeight()) - 1, 1);
    const all = this.shown.length;
    const sideways: Record<string, number> = this.#showsGraph ? { ArrowRight: 1, ArrowLeft: -1 } : {};
    const step =
      sideways[key] ?? { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: all, Home: -all }[key];
    if (step !== undefined) this.move(step);
    return step !== undefined;
  }

  get #showsGraph(): boolean {
    return this.#graph !== undefined && !this.query.trim();
  }

  #layOut(): void {
    arrange(this.element, [this.#showsGraph ? this.#drawing.canvas : this.#canvas]);
    this.#lines = [];
    this.#lineOf = this.shown.map((row, at) => {
      if (row.group && row.group !== this.shown[at - 1]?.group) this.#lines.push(row.group);
      return this.#lines.push(row) - 1;
    });
    this.#canvas.style.height = `${this.#lines.length * ROW_REMS}rem`;
  }

  #onCursorMoved(): void {
    this.#reveal();
    this.#options.onChange?.();
  }

  #reveal(): void {
    if (this.#showsGraph) this.#drawing.box(this.current?.id)?.scrollIntoView({ block: "nearest" });
    else this.#scrollToCursorsRow();
    this.#draw();
  }

  #scrollToCursorsRow(): void {
    const { element } = this;
    const height = rowHeight();
    const line = this.#lineOf[this.cursor] ?? 0;
    const top = (typeof this.#lines[line - 1] === "string" ? line - 1 : line) * height;
    element.scrollTop = Math.max(Math.min(element.scrollTop, top), (line + 1.5) * height - element.clientHeight);
  }

  #draw(): void {
    const current = this.#showsGraph ? this.#drawBoxes() : this.#drawRows();
    for (const element of [this.element, this.#options.controller])
      setAttributes(element, { "aria-activedescendant": current?.id });
  }

  /** Returns the element under the cursor. */
  #drawBoxes(): HTMLElement | undefined {
    this.shown.forEach((row, at) => {
      const box = this.#drawing.box(row.id);
      if (box) this.#showState(box, row, at);
    });
    return this.#drawing.box(this.current?.id);
  }

  /** Returns the element under the cursor. */
  #drawRows(): HTMLElement | undefined {
    const { scrollTop, clientHeight } = this.element;
    const height = rowHeight();
    const first = scrollTop / height - SPARE_ROWS;
    const last = (scrollTop + clientHeight) / height + SPARE_ROWS;
    const elements = new Map<string, HTMLElement>();
    const place = (key: string, line: number, make: () => HTMLElement) => {
      const element = this.#elements.get(key) ?? make();
      element.style.top = `${line * ROW_REMS}rem`;
      elements.set(key, element);
      return element;
    };
    this.shown.forEach((row, at) => {
      const line = this.#lineOf[at] ?? 0;
      // A screen reader needs the cursor's row even when it is scrolled away.
      if ((line < first || line > last) && at !== this.cursor) return;
      if (typeof this.#lines[line - 1] === "string")
        place(`group ${line} ${row.group}`, line - 1, () =>
          el("div", { class: "ch-group", "aria-hidden": true }, row.group),
        );
      const option = place(`row ${row.id}`, line, () => this.#option(row.id));
      option.classList.add("ch-row");
      this.#showState(option, row, at);
      if (option.lastElementChild)
        redraw(option.lastElementChild, [row, this.#columns], () => drawRow(row, this.#columns));
    });
    this.#elements = elements;
    arrange(this.#canvas, [...elements.values()]);
    return elements.get(`row ${this.current?.id}`);
  }

  #showState(option: HTMLElement, row: Row, at: number): void {
    option.classList.toggle("ch-cursor", at === this.cursor);
    setAttributes(option, {
      "aria-selected": this.#isTickable ? this.ticked.has(row.id) : at === this.cursor,
      "aria-posinset": at + 1,
      "aria-setsize": this.shown.length,
      "aria-keyshortcuts": row.shortcut ?? undefined,
    });
  }

  #option(id: string): HTMLElement {
    const tick = el("span", { class: "ch-tick", "aria-hidden": true });
    const option = el("div", { role: "option", id: uniqueId() }, tick, el("span", { class: "ch-row-content" }));
    let wasClicked = false;
    option.addEventListener("click", ({ target, detail }) => {
      // The first of two clicks may have opened this list.
      if (detail > 1 && !wasClicked) return;
      wasClicked = true;
      this.select(id);
      if (!this.current) return;
      if (target === tick) this.toggle([this.current]);
      else if (detail > 1) this.#options.onDoubleClick?.(this.current);
      else this.#options.onClick(this.current);
    });
    return option;
  }
}

/** Their leads are the graph as a terminal draws it. */
function inOrderOfBoxes(rows: Row[], { boxes }: Graph): Row[] {
  return boxes.flatMap((box) => rows.filter((row) => row.id === box.id)).map((row) => ({ ...row, lead: "" }));
}

const rowHeight = () => ROW_REMS * Number.parseFloat(getComputedStyle(document.documentElement).fontSize);
