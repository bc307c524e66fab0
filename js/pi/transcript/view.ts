// A digest as a component, collapsed or expanded.
import { keyText, type Theme } from "@earendil-works/pi-coding-agent";
import { type Component, truncateToWidth, visibleWidth } from "@earendil-works/pi-tui";
import type { Digested, Shown } from "../../core/protocol.ts";
import { markPrefix } from "../tui/marks.ts";
import { drawLine, type LineStyle } from "./lines.ts";
import { drawSection } from "./sections.ts";

/** Asks the core how something is shown. It never throws. */
export type Digester = (shown: Shown) => Digested;

/** With fewer columns, the hint on how to expand shows only the key. */
const ROOMY_COLUMNS = 72;

export class DigestView implements Component {
  readonly #digester: Digester;
  readonly #shown: Shown;
  readonly #theme: Theme;
  readonly #expanded: boolean;
  #digest: Digested | undefined;
  #drawn: { width: number; rows: string[] } | undefined;

  constructor(digester: Digester, shown: Shown, theme: Theme, expanded: boolean) {
    this.#digester = digester;
    this.#shown = shown;
    this.#theme = theme;
    this.#expanded = expanded;
  }

  invalidate(): void {
    this.#drawn = undefined;
  }

  render(width: number): string[] {
    if (this.#drawn?.width === width) return this.#drawn.rows;
    // Asked for at the first render, since Pi makes many components that it never draws.
    this.#digest ??= this.#digester(this.#shown);
    const rows = this.#draw(this.#digest, width);
    this.#drawn = { width, rows: rows.map((row) => (visibleWidth(row) > width ? truncateToWidth(row, width) : row)) };
    return this.#drawn.rows;
  }

  #draw({ heading, lines, gist, sections }: Digested, width: number): string[] {
    const theme = this.#theme;
    const { type } = this.#shown;
    const isTool = type === "call" || type === "result";
    const title: LineStyle = isTool
      ? { label: (text) => theme.fg("toolTitle", theme.bold(text)), text: "accent" }
      : { label: (text) => theme.fg("customMessageLabel", theme.bold(text)), text: "customMessageText" };
    const top = heading && (isTool ? heading : { ...heading, label: `[${heading.label}]` });
    let rows = top ? drawLine(top, width, theme, title) : [];
    const short = this.#expanded ? lines : [...lines, ...gist];
    rows.push(...short.flatMap((line) => drawLine(line, width, theme)));

    let hasMore = false;
    let hasSection = false;
    for (const original of sections) {
      // The expanded view hides the gist, so its first section shows the gist's mark.
      const takesMark = this.#expanded && !top && lines.length === 0 && !hasSection && original.format === "plain";
      const section = takesMark
        ? { ...original, text: markPrefix(gist[0]?.mark ?? "plain") + original.text }
        : original;
      const most = this.#expanded ? null : section.collapsedRows;
      const all = most === 0 ? [] : drawSection(section, width, theme, isTool ? "toolOutput" : "customMessageText");
      const shown = all.slice(0, most ?? undefined);
      hasMore ||= most === 0 || shown.length < all.length;
      if (shown.length === 0) continue;
      if (hasSection || (type !== "call" && this.#expanded && rows.length > 0)) rows.push("");
      rows = rows.concat(shown);
      if (shown.length < all.length) rows.push(theme.fg("muted", `... ${all.length - shown.length} more lines`));
      hasSection = true;
    }
    // A call and its result share one hint.
    if (!hasMore || type === "call") return rows;

    const key = keyText("app.tools.expand");
    const hint = ` ${theme.fg("muted", "(")}${theme.fg("dim", key)}${theme.fg("muted", width < ROOMY_COLUMNS ? ")" : " to expand)")}`;
    const last = short.at(-1);
    const room = width - visibleWidth(hint);
    if (last && !hasSection && !last.wraps) rows.splice(-1, 1, ...drawLine(last, room, theme));
    const end = rows.at(-1) ?? "";
    return visibleWidth(end) <= room ? [...rows.slice(0, -1), end + hint] : [...rows, ` ${hint}`];
  }
}
