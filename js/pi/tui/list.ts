// A list in the terminal. Only the rows in sight are drawn.
import type { Theme } from "@earendil-works/pi-coding-agent";
import { fuzzyFilter, visibleWidth } from "@earendil-works/pi-tui";
import { ListState } from "../../core/panels/list.ts";
import type { Row } from "../../core/protocol.ts";
import { type Columns, columnsOf, GAP, shareWidth, totalWidth } from "./columns.ts";
import { distance, lineStep } from "./keys.ts";
import { cursorOf, markOf, rule } from "./marks.ts";
import { clamp, cut, cutName, filled, spaces } from "./text.ts";

/** A row, or the heading of a group. */
type Line = Row | string;

const COLORS = { label: "text", cell: "muted" } as const;
const CURRENT_COLORS = { label: "accent", cell: "text" } as const;

export class List extends ListState {
  readonly #theme: Theme;
  #lines: Line[] = [];
  #top = 0;
  #page = 10;
  #columns = columnsOf([]);
  #groupColumns = new Map<string, Columns>();
  #fullHeight = 0;
  #isMenu = false;

  constructor(theme: Theme) {
    super(fuzzyFilter);
    this.#theme = theme;
  }

  /** The height of all rows, which a search changes only if it takes in other tabs. */
  get fullHeight(): number {
    return this.#fullHeight;
  }

  /** The width at which no cell is cut. */
  get fullWidth(): number {
    return this.#marginWidth(this.#columns) + totalWidth(this.#columns.wanted);
  }

  /** In a menu each group is a table of its own. */
  override setRows(rows: Row[], isMenu = false): void {
    super.setRows(rows);
    this.#isMenu = isMenu;
    this.#measure();
    this.#lines = withHeadings(this.shown);
  }

  #measure(): void {
    const { rows } = this;
    this.#columns = columnsOf(rows);
    const groups = this.#isMenu ? [...Map.groupBy(rows, (row) => row.group)] : [];
    this.#groupColumns = new Map(groups.map(([group, members]) => [group, columnsOf(members)]));
    this.#fullHeight = withHeadings(rows).length;
  }

  override filter(query: string): void {
    if (query === this.query) return;
    const before = this.rows;
    super.filter(query);
    if (this.rows !== before) this.#measure();
    this.#top = 0;
    this.#lines = withHeadings(this.shown);
  }

  /** As in Pi's lists, a step past one end leads to the other. */
  handleInput(input: string): boolean {
    const rows = distance(input, this.#page);
    const count = this.shown.length;
    if (lineStep(input) && count > 0) this.move(((this.cursor + rows + count) % count) - this.cursor);
    else this.move(rows);
    return rows !== 0;
  }

  /** Exactly `height` lines, the last of which is a counter if the rows do not fit. */
  render(width: number, height: number): string[] {
    if (this.#lines.length <= height || height < 2) return this.#window(width, height);
    return [...this.#window(width, height - 1), this.#theme.fg("dim", `  (${this.#position})`)];
  }

  /** `height` lines and a rule below them, which has the counter. */
  renderRuled(width: number, height: number): string[] {
    return [
      ...this.#window(width, height),
      rule(this.#theme, width, this.#lines.length > height ? this.#position : ""),
    ];
  }

  get #position(): string {
    return `${this.cursor + 1}/${this.shown.length}`;
  }

  #window(width: number, height: number): string[] {
    const theme = this.#theme;
    if (!this.current) return filled([theme.fg("muted", "  Nothing matches")], height);
    this.#page = height;
    const at = this.#lines.indexOf(this.current);
    // One line of context on either side brings a group's heading into sight.
    const context = this.#page > 2 ? 1 : 0;
    this.#top = clamp(this.#top, at + context + 1 - this.#page, at - context);
    this.#top = clamp(this.#top, 0, this.#lines.length - this.#page);
    const lines = this.#lines
      .slice(this.#top, this.#top + this.#page)
      .map((line) =>
        typeof line === "string" ? theme.fg("muted", theme.bold(cut(line, width))) : this.#row(line, width),
      );
    return filled(lines, height);
  }

  /** The cursor, then the tick, the shortcut and the mark where there are any. */
  #marginWidth({ hasMarks, hasShortcuts }: Columns): number {
    return 2 + (this.ticked.size > 0 ? 4 : 0) + (hasShortcuts ? 2 : 0) + (hasMarks ? 2 : 0);
  }

  #margin(row: Row, { hasShortcuts }: Columns): string {
    const theme = this.#theme;
    const tick = this.ticked.has(row.id) ? theme.fg("accent", "[x] ") : theme.fg("dim", "[ ] ");
    const shortcut = hasShortcuts ? theme.fg("dim", `${row.shortcut ?? " "} `) : "";
    return cursorOf(theme, row === this.current) + (this.ticked.size > 0 ? tick : "") + shortcut;
  }

  #row(row: Row, lineWidth: number): string {
    const theme = this.#theme;
    const columns = this.#groupColumns.get(row.group) ?? this.#columns;
    const room = lineWidth - this.#marginWidth(columns);
    const widths = shareWidth(columns.wanted, room);
    // The graph's lines are hidden during a search, since they would join the wrong rows.
    const lead = this.query ? "" : cut(row.lead, room >> 2);
    const texts = [row.label, ...row.cells.slice(0, Math.max(widths.length - 1, 0))];
    const last = Math.max(texts.findLastIndex(Boolean), 0);
    let line = this.#margin(row, columns) + theme.fg("dim", lead);
    if (columns.hasMarks) line += `${markOf(theme, row.mark)} `;
    let left = room;
    texts.slice(0, last + 1).forEach((text, column) => {
      const width = column === last ? left : (widths[column] ?? 0);
      if (width <= 0) return;
      const own = column === 0 ? width - visibleWidth(lead) : width;
      const shown = cutName(text, own);
      line += theme.fg((row === this.current ? CURRENT_COLORS : COLORS)[column === 0 ? "label" : "cell"], shown);
      if (column < last) line += spaces(own - visibleWidth(shown) + GAP);
      left -= width + GAP;
    });
    return line;
  }
}

function withHeadings(rows: Row[]): Line[] {
  const lines: Line[] = [];
  rows.forEach((row, at) => {
    // Rows without a group, after one, get a blank line as their heading.
    if (row.group !== (rows[at - 1]?.group ?? "")) lines.push(row.group);
    lines.push(row);
  });
  return lines;
}
