// A window on lines that may not fit.
import type { Theme } from "@earendil-works/pi-coding-agent";
import { distance } from "./keys.ts";
import { rule } from "./marks.ts";
import { clamp } from "./text.ts";

export class Pager {
  /** Whether to stay at the end while the lines grow, once it is there. */
  follows = false;
  #top: number | undefined;
  #lastTop = 0;
  #page = 1;

  handleInput(input: string): boolean {
    const lines = distance(input, this.#page - 1);
    if (lines) this.scroll(lines);
    return lines !== 0;
  }

  scroll(lines: number): void {
    const top = clamp((this.#top ?? (this.follows ? this.#lastTop : 0)) + lines, 0, this.#lastTop);
    this.#top = this.follows && top === this.#lastTop ? undefined : top;
  }

  /** If the lines do not fit, the last of `height` says where the window is. */
  render(theme: Theme, lines: string[], width: number, height: number, modifier = ""): string[] {
    const fits = lines.length <= height;
    this.#page = Math.max(fits ? height : height - 1, 1);
    // A log that stops following, because its run has ended, stays where it was.
    if (!this.follows) this.#top ??= this.#lastTop;
    this.#lastTop = Math.max(lines.length - this.#page, 0);
    if (fits) return lines;
    const top = Math.min(this.#top ?? this.#lastTop, this.#lastTop);
    const arrows = (top > 0 ? "↑" : "") + (top < this.#lastTop ? "↓" : "");
    const position = `${modifier}${arrows} lines ${top + 1}–${top + this.#page} of ${lines.length}`;
    return [...lines.slice(top, top + this.#page), rule(theme, width, position)];
  }
}
