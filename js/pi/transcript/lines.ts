// One line of a digest, fitted to a width.

import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import { sliceByColumn, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { DigestLine } from "../../core/protocol.ts";
import { COLOURS, markPrefix } from "../tui/marks.ts";
import { cut, spaces } from "../tui/text.ts";

const MAX_WRAPPED_ROWS = 3;
/** Figures are dropped before the text gets less than this. */
const LEAST_TEXT_COLUMNS = 10;

export interface LineStyle {
  label(text: string): string;
  text: ThemeColor;
}

export function drawLine(line: DigestLine, width: number, theme: Theme, style?: LineStyle): string[] {
  const glyph = markPrefix(line.mark);
  const colour = COLOURS[line.mark];
  const indent = line.isNested ? "  " : "";
  const hanging = indent + spaces(glyph.length);
  const lead = indent + theme.fg(colour, glyph);
  const room = Math.max(width - hanging.length, 1);
  const paintLabel =
    style?.label ?? ((text: string) => (line.mark === "plain" ? theme.bold(text) : theme.fg(colour, text)));
  const paintText = (text: string) => theme.fg(style?.text ?? (line.mark === "failed" ? "error" : "toolOutput"), text);
  const join = (...parts: [string, (text: string) => string][]) =>
    parts.flatMap(([text, paint]) => (text ? paint(text) : [])).join(" ");
  const dim = (text: string) => theme.fg("muted", text);

  const named = line.label && line.text && !style ? `${line.label}:` : line.label;

  if (line.wraps) {
    const rows = wrapTextWithAnsi(join([named, paintLabel], [line.text, paintText], [line.figures, dim]), room);
    const shown = rows.slice(0, MAX_WRAPPED_ROWS);
    if (rows.length > shown.length) shown.push(sliceByColumn(shown.pop() ?? "", 0, room - 1, true) + dim("…"));
    return shown.map((row, at) => (at === 0 ? lead : hanging) + row);
  }

  const label = cut(named, line.text ? Math.max(room >> 1, room - visibleWidth(line.text) - 1) : room);
  const left = room - (label ? visibleWidth(label) + 1 : 0);
  const wanted = line.figures && `${line.text ? "· " : ""}${line.figures}`;
  // When the line is short of room, the figures go before the text does.
  const least = Math.min(style ? LEAST_TEXT_COLUMNS : left, visibleWidth(line.text));
  const fits = left - visibleWidth(wanted) - 1 >= least;
  const figures = fits ? wanted : "";
  const text = cut(line.text, left - (figures ? visibleWidth(figures) + 1 : 0));
  return [lead + join([label, paintLabel], [text, paintText], [figures, dim])];
}
