// What a panel adds to its list: the keys that act on rows, and the previews, which the core sends only on request.
import type { Body, Gesture, Key, Row, Screen } from "../protocol.ts";
import type { ListState } from "./list.ts";

type ListSettings = Omit<Extract<Body, { type: "list" }>, "type" | "rows">;

export class ListPanel {
  settings: ListSettings = { empty: "", opens: "", hasPreviews: false, isSearchable: false };
  keys: Key[] = [];
  readonly #list: ListState;
  readonly #previews = new Map<string, Screen>();
  /** The rows whose previews were requested since the last update. */
  readonly #requested = new Set<string>();

  constructor(list: ListState) {
    this.#list = list;
  }

  /** Previews are requested again after this, and each old one shows until the new one comes. */
  update(settings: ListSettings, keys: Key[]): void {
    this.settings = settings;
    this.keys = keys;
    this.#list.setElsewhere(settings.elsewhere ?? []);
    this.#requested.clear();
  }

  get isSearchable(): boolean {
    return this.settings.isSearchable && this.#list.hasRowsToSearch;
  }

  get isTickable(): boolean {
    return this.keys.some((key) => key.target === "rows") && this.#list.rows.length > 0;
  }

  /** The gesture that opens the cursor's row, if rows can be opened. */
  openGesture(): Gesture | undefined {
    const row = this.#list.current;
    return row && this.settings.opens ? { type: "open", row: row.id } : undefined;
  }

  isEnabled(key: Key): boolean {
    return key.target === "panel" || this.#targets(key).length > 0;
  }

  /** Presses one of the panel's keys, or else a row's shortcut. False if the letter is neither. */
  pressLetter(letter: string): Gesture | false {
    const key = this.keys.find((key) => key.letter === letter && this.isEnabled(key));
    if (key) {
      const rows = this.#targets(key).map((row) => row.id);
      if (key.target === "rows") this.#list.clearTicks();
      return { type: "key", letter, rows };
    }
    const row = this.#list.rows.find((row) => row.shortcut === letter);
    if (!row) return false;
    this.#list.select(row.id);
    return { type: "open", row: row.id };
  }

  /** The gesture that requests the preview of the cursor's row. It is given once for each row between updates. */
  takeFocus(): Gesture | undefined {
    const row = this.#list.current?.id;
    if (!this.settings.hasPreviews || row === undefined || this.#requested.has(row)) return undefined;
    this.#requested.add(row);
    return { type: "focus", row };
  }

  setPreview(row: string, screen: Screen): void {
    this.#requested.add(row);
    this.#previews.set(row, screen);
  }

  previewOf(row: string): Screen | undefined {
    return this.#previews.get(row);
  }

  wasRequested(row: string): boolean {
    return this.#requested.has(row);
  }

  /** A key never acts on a row that the search hides. */
  #targets({ target, letter }: Key): Row[] {
    if (target === "panel") return [];
    const { current, shown, ticked } = this.#list;
    const tickedRows = target === "rows" && ticked.size > 0 ? shown.filter((row) => ticked.has(row.id)) : [];
    const chosen = tickedRows.length > 0 ? tickedRows : [current];
    return chosen.filter((row): row is Row => row !== undefined && !row.without.includes(letter));
  }
}
