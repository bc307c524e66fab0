// The rows of a list with its cursor, search and ticks. Each renderer extends it with the drawing.
import type { Row } from "../protocol.ts";
import { type FuzzyFilter, matchingRows } from "./search.ts";

export class ListState {
  readonly #fuzzyFilter: FuzzyFilter | undefined;
  readonly #ticked = new Set<string>();
  #rows: Row[] = [];
  #withElsewhere: Row[] = [];
  #elsewhere: Row[] = [];
  #shown: Row[] = [];
  #query = "";
  #cursor = 0;

  constructor(fuzzyFilter?: FuzzyFilter) {
    this.#fuzzyFilter = fuzzyFilter;
  }

  /** During a search, these include the rows of the other tabs. */
  get rows(): Row[] {
    return this.#query.trim() ? this.#withElsewhere : this.#rows;
  }

  /** Whether a search could find anything. */
  get hasRowsToSearch(): boolean {
    return this.#withElsewhere.length > 0;
  }

  /** The rows that match the search, best first. */
  get shown(): Row[] {
    return this.#shown;
  }

  get query(): string {
    return this.#query;
  }

  /** An index into `shown`. */
  get cursor(): number {
    return this.#cursor;
  }

  get current(): Row | undefined {
    return this.#shown[this.#cursor];
  }

  /** The ids of the ticked rows. */
  get ticked(): ReadonlySet<string> {
    return this.#ticked;
  }

  /** Such as "3 of 20 · 2 ticked". Empty without a search or ticks. */
  get counts(): string {
    const found = this.#query && `${this.#shown.length} of ${this.rows.length}`;
    const ticked = this.#ticked.size > 0 && `${this.#ticked.size} ticked`;
    return [found, ticked].filter(Boolean).join(" · ");
  }

  /** The rows that only a search shows. They count from the next `setRows` on. */
  setElsewhere(rows: Row[]): void {
    this.#elsewhere = rows;
  }

  /** The cursor stays on its row, or in its place if the row is gone. */
  setRows(rows: Row[]): void {
    this.#rows = rows;
    this.#withElsewhere = this.#elsewhere.length > 0 ? rows.concat(this.#elsewhere) : rows;
    this.#applySearch(this.current?.id);
  }

  /** A search starts at its best match. When it is cleared, the cursor stays on what was found. */
  filter(query: string): void {
    if (query === this.#query) return;
    const kept = query ? undefined : this.current?.id;
    this.#query = query;
    this.#cursor = 0;
    this.#applySearch(kept);
  }

  /** The cursor keeps its place if no shown row has the id. */
  select(id: string | undefined): void {
    this.#placeCursor(this.#indexOf(id));
  }

  /** Stops at the first or the last row. */
  move(rows: number): void {
    this.#placeCursor(this.#cursor + rows);
  }

  /** Ticks the rows, or unticks them if all are ticked. */
  toggle(rows: Row[]): void {
    const wereAllTicked = rows.every((row) => this.#ticked.has(row.id));
    for (const { id } of rows) {
      if (wereAllTicked) this.#ticked.delete(id);
      else this.#ticked.add(id);
    }
  }

  clearTicks(): void {
    this.#ticked.clear();
  }

  #applySearch(keptId: string | undefined): void {
    if (this.#ticked.size > 0) {
      const ids = new Set(this.rows.map((row) => row.id));
      for (const id of this.#ticked) if (!ids.has(id)) this.#ticked.delete(id);
    }
    this.#shown = matchingRows(this.rows, this.#query, this.#fuzzyFilter);
    this.#placeCursor(this.#indexOf(keptId));
  }

  #indexOf(id: string | undefined): number {
    const index = this.#shown.findIndex((row) => row.id === id);
    return index < 0 ? this.#cursor : index;
  }

  #placeCursor(index: number): void {
    this.#cursor = Math.max(Math.min(index, this.#shown.length - 1), 0);
  }
}

/** One choice of `ui.pick` as a row, whose id is its index. */
export function choiceRow(index: number, label: string, description: string): Row {
  return {
    id: String(index),
    mark: "plain",
    label,
    cells: [description],
    group: "",
    lead: "",
    shortcut: null,
    without: "",
  };
}
