// Text measured in terminal columns.
import { sliceByColumn, truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";

export const spaces = (count: number): string => " ".repeat(Math.max(count, 0));
export const clamp = (value: number, least: number, most: number): number => Math.max(least, Math.min(value, most));
export const pad = (text: string, width: number): string => text + spaces(width - visibleWidth(text));
export const widest = (texts: string[]): number => texts.reduce((most, text) => Math.max(most, visibleWidth(text)), 0);

/** A terminal would move to its next tab stop, which nothing here can count. */
export const untabbed = (text: string) => text.replaceAll("\t", "   ");

/** For text that has its colours already. */
export function fit(text: string, width: number): string {
  const line = untabbed(text);
  return visibleWidth(line) <= width ? line : truncateToWidth(line, Math.max(width, 0), "…");
}

/** For text that is yet to be coloured: the reset that `fit` leaves would end the colour early. */
export function cut(text: string, width: number): string {
  const line = untabbed(text);
  if (visibleWidth(line) <= width) return line;
  return width < 1 ? "" : `${sliceByColumn(line, 0, width - 1, true).trimEnd()}…`;
}

/** Paths, addresses and the names of models differ at their ends, so they lose their middle. */
export function cutName(text: string, width: number): string {
  const whole = untabbed(text);
  const length = visibleWidth(whole);
  const tail = Math.floor(width * 0.7);
  if (length <= width || !/^\S+\/\S+( \S)?$/.test(whole)) return cut(whole, width);
  return cut(whole, width - tail) + sliceByColumn(whole, length - tail, tail, true);
}

export function wrap(text: string, width: number): string[] {
  return untabbed(text)
    .split("\n")
    .flatMap((line) => (visibleWidth(line) <= width ? line : wrapTextWithAnsi(line, Math.max(width, 2))));
}

/** Wraps the text beside its prefix. */
export function hang(prefix: string, text: string, width: number): string[] {
  const indent = visibleWidth(prefix);
  return wrap(text, width - indent).map((line, at) => (at === 0 ? prefix : spaces(indent)) + line);
}

/** At most `count` lines, the last of which says so if there were more. */
export function clip(lines: string[], count: number, width: number): string[] {
  if (lines.length <= count) return lines;
  return lines.slice(0, count).map((line, at) => (at === count - 1 ? fit(`${line.trimEnd()} …`, width) : line));
}

/** Exactly `height` lines. */
export const filled = (lines: string[], height: number): string[] =>
  Array.from({ length: height }, (_, at) => lines[at] ?? "");

export function beside(left: string[], leftWidth: number, divider: string, right: string[]): string[] {
  const height = Math.max(left.length, right.length);
  return filled(left, height).map((line, at) => pad(fit(line, leftWidth), leftWidth) + divider + (right[at] ?? ""));
}

/** Puts as many items on each line as fit, and breaks none. */
export function flow(items: string[], width: number, gap = "  "): string[] {
  const lines: string[] = [];
  for (const item of items) {
    const longer = `${lines.at(-1)}${gap}${item}`;
    if (lines.length > 0 && visibleWidth(longer) <= width) lines[lines.length - 1] = longer;
    else lines.push(item);
  }
  return lines;
}
