// The previews of one list. The core sends each only when it is asked to.
import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Screen } from "../../core/protocol.ts";
import { previewStep } from "./keys.ts";
import { Pager } from "./pager.ts";
import { ScreenPainter } from "./screen.ts";
import { filled } from "./text.ts";

export class Previews {
  readonly #theme: Theme;
  readonly #painter: ScreenPainter;
  readonly #screens = new Map<string, Screen>();
  readonly #asked = new Set<string>();
  #shown: Screen | undefined;
  /** Each row starts at the top of its preview. */
  #place: { row?: string; pager: Pager } = { pager: new Pager() };

  constructor(theme: Theme) {
    this.#theme = theme;
    this.#painter = new ScreenPainter(theme);
  }

  /** They may be out of date, but each is shown until its successor comes. */
  expire(): void {
    this.#asked.clear();
  }

  /** True once for each row, until they expire. */
  ask(row: string): boolean {
    return !this.#asked.has(row) && Boolean(this.#asked.add(row));
  }

  set(row: string, screen: Screen): void {
    this.#asked.add(row);
    this.#screens.set(row, screen);
  }

  handleInput(input: string): boolean {
    const lines = previewStep(input);
    this.#place.pager.scroll(lines);
    return lines !== 0;
  }

  /** For the moment until a row is asked about, the preview before it stays, or each step would flicker. */
  render(row: string | undefined, width: number, height: number): string[] {
    if (row === undefined || this.#asked.has(row) || this.#screens.has(row)) this.#shown = this.#screens.get(row ?? "");
    if (!this.#shown) return filled([], height);
    if (row !== this.#place.row) this.#place = { row, pager: new Pager() };
    const all = [...this.#painter.title(this.#shown, width), ...this.#painter.parts(this.#shown, width)];
    const lines = all.length > height ? all.filter(Boolean) : all;
    return filled(this.#place.pager.render(this.#theme, lines, width, height, "shift+"), height);
  }

  invalidate(): void {
    this.#painter.invalidate();
  }
}
