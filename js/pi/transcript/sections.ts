// The long texts of a digest.
import { getMarkdownTheme, type Theme, type ThemeColor } from "@earendil-works/pi-coding-agent";
import { Markdown, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import type { DigestSection } from "../../core/protocol.ts";
import { SYMBOLS } from "../../core/screens.ts";
import { hang, untabbed } from "../tui/text.ts";

const INDENT_AND_BULLET = new RegExp(`^ *(?:[-${Object.values(SYMBOLS).join("")}] )?`);

export function drawSection(section: DigestSection, width: number, theme: Theme, colour: ThemeColor): string[] {
  const heading = section.heading ? wrapTextWithAnsi(theme.fg("accent", theme.bold(section.heading)), width) : [];
  const text = untabbed(section.text);
  if (section.format === "markdown") {
    const style = { color: (part: string) => theme.fg(colour, part) };
    return heading.concat(new Markdown(text, 0, 0, getMarkdownTheme(), style).render(width));
  }
  const rows = (line: string) =>
    section.format === "diff"
      ? wrapTextWithAnsi(line, width).map((row) => theme.fg(diffColour(line), row))
      : hanging(line, width).map((row) => theme.fg(colour, row));
  return heading.concat(text.split("\n").flatMap(rows));
}

/** Wraps under the line's own indent, or its bullet's. */
function hanging(line: string, width: number): string[] {
  const lead = INDENT_AND_BULLET.exec(line)?.[0] ?? "";
  if (lead.length > width / 2) return wrapTextWithAnsi(line, width);
  return hang(lead, line.slice(lead.length), width);
}

function diffColour(line: string): ThemeColor {
  if (/^(diff |@@|Not merged)/.test(line)) return "accent";
  return line.startsWith("+") ? "toolDiffAdded" : line.startsWith("-") ? "toolDiffRemoved" : "toolDiffContext";
}
