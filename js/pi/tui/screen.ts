// A screen as lines of a given width.
import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Format, Item, Part, Passage, Screen } from "../../core/protocol.ts";
import { markOf, toned } from "./marks.ts";
import { drawPiece, pieces } from "./passage.ts";
import { beside, hang, pad, widest, wrap } from "./text.ts";

const SIDE_BY_SIDE_FROM = 72;
/** With less room than this for the values, each goes below its label. */
const LEAST_VALUE_WIDTH = 22;

/** Remembers what it drew last, since a live screen comes again and again with little changed. */
export class ScreenPainter {
  readonly #theme: Theme;
  #last: { screen: Screen; width: number; lines: string[] } | undefined;
  #pieces = new Map<string, string[]>();
  #earlierPieces = new Map<string, string[]>();

  constructor(theme: Theme) {
    this.#theme = theme;
  }

  invalidate(): void {
    this.#last = undefined;
    this.#pieces.clear();
  }

  /** The title, marked if the tone is not the usual one. */
  title({ title, tone }: Screen, width: number): string[] {
    if (!title) return [];
    if (tone === "info") return wrap(this.#theme.bold(title), width);
    const { symbol, text } = toned(this.#theme, tone, this.#theme.bold(title));
    return hang(symbol, text, width);
  }

  /** All but the title, with a blank line between the parts. */
  parts(screen: Screen, width: number): string[] {
    if (this.#last?.screen === screen && this.#last.width === width) return this.#last.lines;
    this.#earlierPieces = this.#pieces;
    this.#pieces = new Map();
    const lines = screen.parts.flatMap((part, at) => (at > 0 ? [""] : []).concat(this.#part(part, width)));
    this.#earlierPieces.clear();
    this.#last = { screen, width, lines };
    return lines;
  }

  #part(part: Part, width: number): string[] {
    const theme = this.#theme;
    switch (part.type) {
      case "text":
        return this.#text("plain", part.text, width);
      case "fields":
        return columns(
          part.fields.map(({ label, value }) => [theme.fg("muted", label), value]),
          width,
        );
      case "actions":
        return columns(
          part.actions.map(({ command, label }) => [theme.fg("accent", command), theme.fg("muted", label)]),
          width,
        );
      case "list":
        return [...this.#heading(part.heading, width), ...part.items.flatMap((item) => this.#item(item, width))];
      case "passage":
        return this.#passage(part.format, part.passage, width);
      case "comparison":
        return this.#comparison(part.sides, width);
    }
  }

  #heading(heading: string, width: number): string[] {
    return heading ? wrap(this.#theme.fg("muted", this.#theme.bold(heading)), width) : [];
  }

  #item({ mark, label, details }: Item, width: number): string[] {
    const theme = this.#theme;
    const symbol = mark === "plain" ? theme.fg("muted", "•") : markOf(theme, mark);
    return this.#remembered(`${width} ${JSON.stringify([mark, label, details])}`, () => [
      ...hang(`${symbol} `, label, width),
      ...details.flatMap((detail) => hang("  ", theme.fg("muted", detail), width)),
    ]);
  }

  #passage(format: Format, { heading, text }: Passage, width: number): string[] {
    return this.#heading(heading, width).concat(this.#text(format, text, width));
  }

  #comparison(sides: Passage[], width: number): string[] {
    const [left, right] = sides;
    if (!left || !right || sides.length > 2 || width < SIDE_BY_SIDE_FROM)
      return sides.flatMap((side, at) => (at > 0 ? [""] : []).concat(this.#passage("plain", side, width)));
    const half = (width - 3) >> 1;
    const divider = this.#theme.fg("borderMuted", " │ ");
    return beside(this.#passage("plain", left, half), half, divider, this.#passage("plain", right, half));
  }

  #text(format: Format, text: string, width: number): string[] {
    return pieces(format, text).flatMap((piece) =>
      this.#remembered(`${width} ${format} ${piece}`, () => drawPiece(this.#theme, format, piece, width)),
    );
  }

  #remembered(key: string, draw: () => string[]): string[] {
    const lines = this.#pieces.get(key) ?? this.#earlierPieces.get(key) ?? draw();
    this.#pieces.set(key, lines);
    return lines;
  }
}

function columns(pairs: [string, string][], width: number): string[] {
  const left = widest(pairs.map(([label]) => label)) + 2;
  return pairs.flatMap(([label, value]) =>
    width - left >= LEAST_VALUE_WIDTH
      ? hang(pad(label, left), value, width)
      : [...wrap(label, width), ...hang("  ", value, width)],
  );
}
