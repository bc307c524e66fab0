// Draws and scrolls the preview of the row under the cursor.
import type { Theme } from "@earendil-works/pi-coding-agent";
import type { ListPanel } from "../../core/panels/list-panel.ts";
import type { Screen } from "../../core/protocol.ts";
import { previewStep } from "./keys.ts";
import { Pager } from "./pager.ts";
import { ScreenPainter } from "./screen.ts";
import { filled } from "./text.ts";

export class Previews {
  readonly #theme: Theme;
  readonly #painter: ScreenPainter;
  readonly #panel: ListPanel;
  #shown: Screen | undefined;
  /** Each row starts at the top of its preview. */
  #place: { row?: string; pager: Pager } = { pager: new Pager() };

  constructor(theme: Theme, panel: ListPanel) {
    this.#panel = panel;
    this.#theme = theme;
    this.#painter = new ScreenPainter(theme);
  }

  handleInput(input: string): boolean {
    const lines = previewStep(input);
    this.#place.pager.scroll(lines);
    return lines !== 0;
  }

  /** The last preview stays until this row's is requested, or each step of the cursor would flicker. */
  render(row: string | undefined, width: number, height: number): string[] {
    const screen = row === undefined ? undefined : this.#panel.previewOf(row);
    if (row === undefined || screen || this.#panel.wasRequested(row)) this.#shown = screen;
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
