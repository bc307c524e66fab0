// What is inside one row of a list, and the widths that align the rows in columns.
import type { Row } from "../../core/protocol.ts";
import { type Child, el } from "./element.ts";
import { drawMark } from "./marks.ts";

/** The widths are in characters. */
export interface Columns {
  label: number;
  cells: number[];
  hasMarks: boolean;
  hasShortcuts: boolean;
}

const WIDEST_CELL = 32;
/** Widths grow in steps, so that the columns stand still while the numbers of a live run grow. */
const stepped = (text: string) => Math.ceil(text.length / 2) * 2;

export function measure(rows: Row[]): Columns {
  const columns: Columns = { label: 0, cells: [], hasMarks: false, hasShortcuts: false };
  for (const { label, cells, mark, shortcut } of rows) {
    columns.label = Math.max(columns.label, stepped(label));
    columns.hasMarks ||= mark !== "plain";
    columns.hasShortcuts ||= shortcut !== null;
    cells.forEach((cell, at) => {
      columns.cells[at] = Math.max(columns.cells[at] ?? 0, Math.min(stepped(cell), WIDEST_CELL));
    });
  }
  return columns;
}

export function drawRow(row: Row, columns: Columns): Child[] {
  const sized = (className: string, text: string, width: number) => {
    const span = el("span", { class: className }, text);
    span.style.setProperty("--width", `${width}ch`);
    return span;
  };
  const cells = columns.cells.map((width, at) => width > 0 && sized("ch-cell", row.cells[at] ?? "", width));
  const label = sized("ch-label", row.label, columns.label);
  label.style.setProperty("--first-cell", `${columns.cells.find(Boolean) ?? 0}ch`);
  return [
    columns.hasShortcuts && el("kbd", { "aria-hidden": true }, row.shortcut),
    row.lead && el("span", { class: "ch-lead" }, row.lead),
    columns.hasMarks && drawMark(row.mark),
    row.group && el("span", { class: "ch-unseen" }, `${row.group}: `),
    el("span", { class: "ch-columns" }, label, cells),
  ];
}
