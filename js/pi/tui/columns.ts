// How the columns of a list share its width. The first is that of the labels.
import { visibleWidth } from "@earendil-works/pi-tui";
import type { Row } from "../../core/protocol.ts";
import { clamp } from "./text.ts";

export const GAP = 2;
/** Measuring is slow, so of the other rows only the longest text in each column is measured. */
const MEASURED_ROWS = 200;
const LEAST_FIRST_CELL = 26;
const LEAST_CELL = 16;

export interface Columns {
  wanted: number[];
  hasMarks: boolean;
  hasShortcuts: boolean;
}

export const columnsOf = (rows: Row[]): Columns => ({
  wanted: wantedWidths(rows),
  hasMarks: rows.some((row) => row.mark !== "plain"),
  hasShortcuts: rows.some((row) => row.shortcut),
});

/** The width that would show each column whole. A row's last text may run on, so a lone label does not count. */
function wantedWidths(rows: Row[]): number[] {
  const widths: number[] = [];
  const lengths: number[] = [];
  rows.forEach((row, at) => {
    if (!row.cells.some(Boolean)) return;
    [row.lead + row.label, ...row.cells].forEach((text, column) => {
      if (at >= MEASURED_ROWS && text.length <= (lengths[column] ?? -1)) return;
      lengths[column] = Math.max(lengths[column] ?? 0, text.length);
      widths[column] = Math.max(widths[column] ?? 0, visibleWidth(text));
    });
  });
  return widths;
}

export const totalWidth = (widths: number[]): number =>
  widths.reduce((sum, width) => sum + (width > 0 ? width + GAP : 0), -GAP);

/** Columns that have no room are left off the end, but never the first cell. */
export function shareWidth(wanted: number[], room: number): number[] {
  const least = [Math.floor(room * 0.68), LEAST_FIRST_CELL];
  const widths = wanted.map((width, column) => Math.min(width, least[column] ?? LEAST_CELL));
  while (widths.length > 2 && totalWidth(widths) > room) widths.pop();
  if (widths.length === 2) widths[1] = clamp(widths[1] ?? 0, 0, room - GAP - (widths[0] ?? 0));
  // The columns that are cut grow in step.
  for (let spare = room - totalWidth(widths), grew = true; grew; ) {
    grew = false;
    widths.forEach((width, column) => {
      if (spare <= 0 || width >= (wanted[column] ?? 0)) return;
      widths[column] = width + 1;
      spare--;
      grew = true;
    });
  }
  return widths;
}
