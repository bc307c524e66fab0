// A panel's body that is a list: its search, its keys, and the preview of the row under the cursor.
import type { Theme } from "@earendil-works/pi-coding-agent";
import { Input, matchesKey } from "@earendil-works/pi-tui";
import { ListPanel } from "../../core/panels/list-panel.ts";
import type { Gesture, Key, Panel, Screen } from "../../core/protocol.ts";
import type { PanelBody } from "./body.ts";
import { hints, isCancel, isConfirm, letterOf, lineStep, pageStep } from "./keys.ts";
import { List } from "./list.ts";
import { Previews } from "./previews.ts";
import { beside, clamp, wrap } from "./text.ts";

const BESIDE_FROM = 108;
const TALLEST_LIST = 24;
const PREVIEW_HEIGHT = { least: 3, below: 12, beside: 18 };
const LEAST_LIST_HEIGHT = 5;

export class ListBody implements PanelBody {
  readonly search = new Input({ prompt: "/ " });
  readonly #theme: Theme;
  readonly #list: List;
  readonly #panel: ListPanel;
  readonly #previews: Previews;
  #isTyping = false;

  constructor(theme: Theme) {
    this.#theme = theme;
    this.#list = new List(theme);
    this.#panel = new ListPanel(this.#list);
    this.#previews = new Previews(theme, this.#panel);
  }

  update({ body, keys }: Panel): void {
    if (body.type !== "list") return;
    this.#panel.update(body, keys);
    this.#list.setRows(body.rows, !body.isSearchable);
  }

  takeFocus(): Gesture | undefined {
    return this.#panel.takeFocus();
  }

  preview(row: string, screen: Screen): void {
    this.#panel.setPreview(row, screen);
  }

  handleInput(input: string): Gesture | boolean {
    const list = this.#list;
    if (isCancel(input) && (this.#isTyping || this.search.getValue())) return this.#endSearch();
    if (this.#previews.handleInput(input)) return true;
    if (this.#isTyping) return this.#type(input);
    if (list.handleInput(input)) return true;
    if (isConfirm(input)) return this.#panel.openGesture() ?? true;
    const letter = letterOf(input);
    if (letter === "/" && this.#panel.isSearchable) this.#isTyping = true;
    else if (letter === " " && this.#panel.isTickable) list.toggle(list.current ? [list.current] : []);
    else if (matchesKey(input, "ctrl+a") && this.#panel.isTickable) list.toggle(list.shown);
    else return letter !== undefined && this.#panel.pressLetter(letter);
    return true;
  }

  #type(input: string): true {
    if (isConfirm(input)) this.#isTyping = false;
    else if (lineStep(input) || pageStep(input)) this.#list.handleInput(input);
    else {
      this.search.handleInput(input);
      this.#list.filter(this.search.getValue());
    }
    return true;
  }

  #endSearch(): true {
    this.#isTyping = false;
    this.search.setValue("");
    this.#list.filter("");
    return true;
  }

  scroll(lines: number): void {
    this.#list.move(Math.sign(lines));
  }

  status(width: number): string {
    const { query, counts: note } = this.#list;
    if (this.#isTyping) return `${this.search.render(width - note.length - 1)[0]} ${this.#theme.fg("dim", note)}`;
    return (query ? `/ ${query}  ` : "") + (note && this.#theme.fg("dim", note));
  }

  hints(others: string[]): { now: string[]; most: string[] } {
    const { opens } = this.#panel.settings;
    const hasRows = this.#list.rows.length > 0;
    const listed = (keys: Key[], last: string[]) =>
      [
        hasRows && opens && hints.confirm(opens),
        ...keys.map(({ letter, label }) => hints.key(letter, label)),
        this.#panel.isTickable && hints.key("space", "tick"),
        this.#panel.isTickable && hints.key("ctrl+a", "all"),
        this.#panel.isSearchable && hints.key("/", "search"),
        ...last,
      ].filter((hint): hint is string => Boolean(hint));
    const usable = this.#panel.keys.filter((key) => this.#panel.isEnabled(key));
    const most = listed(hasRows ? this.#panel.keys : usable, others);
    if (this.#isTyping) return { now: [hints.move("move"), hints.confirm("keep filter"), hints.cancel("clear")], most };
    return { now: listed(usable, this.search.getValue() ? others.with(-1, hints.cancel("clear")) : others), most };
  }

  /** The height depends on the number of rows, never on the cursor, the matches or a preview. */
  render(width: number, height: number): string[] {
    const theme = this.#theme;
    const list = this.#list;
    if (list.rows.length === 0) return wrap(theme.fg("muted", this.#panel.settings.empty), width).slice(0, height);
    const wanted = Math.min(list.fullHeight, TALLEST_LIST);
    if (this.#panel.settings.hasPreviews && width >= BESIDE_FROM) {
      const rows = Math.min(Math.max(wanted, PREVIEW_HEIGHT.beside), height);
      // In steps, so that the divider stands still while the numbers of a live run grow.
      const left = clamp(Math.ceil(list.fullWidth / 12) * 12, Math.floor(width * 0.4), Math.floor(width * 0.58));
      const preview = this.#previews.render(list.current?.id, width - left - 3, rows);
      return beside(list.render(left, rows), left, theme.fg("borderMuted", " │ "), preview);
    }
    const rows = Math.min(wanted, Math.max(height >> 1, height - PREVIEW_HEIGHT.below - 1, LEAST_LIST_HEIGHT));
    const below = Math.min(height - rows - 1, PREVIEW_HEIGHT.below);
    if (!this.#panel.settings.hasPreviews || below < PREVIEW_HEIGHT.least)
      return list.render(width, Math.min(wanted, height));
    return [...list.renderRuled(width, rows), ...this.#previews.render(list.current?.id, width, below)];
  }

  invalidate(): void {
    this.#previews.invalidate();
  }
}
