// Long text: plain, Markdown or a diff. It is drawn in pieces, so that of a text that grows only the end is drawn again.
import { getMarkdownTheme, type Theme } from "@earendil-works/pi-coding-agent";
import { Markdown } from "@earendil-works/pi-tui";
import type { Format } from "../../core/protocol.ts";
import { wrap } from "./text.ts";

const PIECE_CHARS = 8000;
const FILE_HEADER = /^(diff |index |--- (a\/|"a\/|\/dev\/null)|\+\+\+ (b\/|"b\/|\/dev\/null))/;

/** Markdown is split only between blocks. */
export function pieces(format: Format, text: string): string[] {
  if (text.length <= PIECE_CHARS) return [text];
  const found: string[] = [];
  let start = 0;
  let end = 0;
  let isInCode = false;
  for (const line of text.split("\n")) {
    end += line.length + 1;
    if (/^\s*(```|~~~)/.test(line)) isInCode = !isInCode;
    const mayEnd = format !== "markdown" || (line === "" && !isInCode);
    if (mayEnd && end - start > PIECE_CHARS) {
      found.push(text.slice(start, end - 1));
      start = end;
    }
  }
  return start < text.length ? [...found, text.slice(start)] : found;
}

export function drawPiece(theme: Theme, format: Format, text: string, width: number): string[] {
  if (format === "plain") return wrap(text, width);
  if (format === "diff") return text.split("\n").flatMap((line) => diffLine(theme, line, width));
  const lines = new Markdown(text.trimEnd(), 0, 0, getMarkdownTheme()).render(width).map((line) => line.trimEnd());
  return text.endsWith("\n") ? [...lines, ""] : lines;
}

function diffLine(theme: Theme, line: string, width: number): string[] {
  if (line.startsWith("diff ")) return wrap(line, width).map((part) => theme.bold(part));
  if (FILE_HEADER.test(line)) return wrap(line, width).map((part) => theme.fg("dim", part));
  if (line.startsWith("@@")) return wrap(line, width).map((part) => theme.fg("accent", part));
  const sign = /^[-+ ]/.test(line) ? line.charAt(0) : "";
  const color = sign === "+" ? "toolDiffAdded" : sign === "-" ? "toolDiffRemoved" : "toolDiffContext";
  // Unmarked, the rest of a long line could pass for a line of its own, with a sign.
  const parts = wrap(line.slice(sign.length), width - 1);
  return parts.map((part, at) => theme.fg(color, (at === 0 ? sign : "↪") + part));
}
