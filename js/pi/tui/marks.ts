// Each state has a symbol as well as a colour.

import type { Theme, ThemeColor } from "@earendil-works/pi-coding-agent";
import type { Mark, Tone } from "../../core/protocol.ts";
import { SYMBOLS } from "../../core/screens.ts";

export const COLOURS: Record<Mark, ThemeColor> = {
  plain: "muted",
  waiting: "muted",
  active: "accent",
  done: "success",
  failed: "error",
  attention: "warning",
  skipped: "muted",
};

const TONES: Record<Tone, [string, ThemeColor]> = {
  info: ["•", "accent"],
  warning: [SYMBOLS.attention, COLOURS.attention],
  error: [SYMBOLS.failed, COLOURS.failed],
};

export function markOf(theme: Theme, mark: Mark): string {
  return theme.fg(COLOURS[mark], SYMBOLS[mark] || " ");
}

/** The symbol with a space after it, or nothing for a plain mark. It has no colour yet. */
export const markPrefix = (mark: Mark): string => SYMBOLS[mark] && `${SYMBOLS[mark]} `;

export function toned(theme: Theme, tone: Tone, text: string): { symbol: string; text: string } {
  const [symbol, color] = TONES[tone];
  return { symbol: theme.fg(color, `${symbol} `), text: theme.fg(color, text) };
}

/** A thin line, with a note near its end. */
export function rule(theme: Theme, width: number, note: string): string {
  const line = (length: number) => theme.fg("borderMuted", "─".repeat(Math.max(length, 0)));
  return note ? `${line(width - note.length - 4)} ${theme.fg("muted", note)} ${line(2)}` : line(width);
}

export const cursorOf = (theme: Theme, isHere: boolean): string => (isHere ? theme.fg("accent", "→ ") : "  ");
export const titled = (theme: Theme, text: string): string => theme.fg("accent", theme.bold(text));
