// A panel's body that is one screen to read.
import type { Theme } from "@earendil-works/pi-coding-agent";
import type { Gesture, Key, Panel, Screen } from "../../core/protocol.ts";
import type { PanelBody } from "./body.ts";
import { hints, letterOf } from "./keys.ts";
import { Pager } from "./pager.ts";
import { ScreenPainter } from "./screen.ts";

export class PageBody implements PanelBody {
  readonly #theme: Theme;
  readonly #painter: ScreenPainter;
  readonly #pager = new Pager();
  #screen: Screen = { title: "", tone: "info", parts: [] };
  #keys: Key[] = [];
  #isTitled = false;

  constructor(theme: Theme) {
    this.#theme = theme;
    this.#painter = new ScreenPainter(theme);
  }

  update({ body, keys, trail }: Panel): void {
    if (body.type !== "page") return;
    this.#screen = body.screen;
    this.#keys = keys;
    this.#pager.follows = body.follows;
    this.#isTitled = body.screen.title !== trail.at(-1) || body.screen.tone !== "info";
  }

  handleInput(input: string): Gesture | boolean {
    const key = this.#keys.find(({ letter }) => letter === letterOf(input));
    return key ? { type: "key", letter: key.letter, rows: [] } : this.#pager.handleInput(input);
  }

  scroll(lines: number): void {
    this.#pager.scroll(lines);
  }

  status(): string {
    return "";
  }

  hints(others: string[]): { now: string[]; most: string[] } {
    const now = [hints.move("scroll"), ...this.#keys.map(({ letter, label }) => hints.key(letter, label)), ...others];
    return { now, most: now };
  }

  render(width: number, height: number): string[] {
    const title = this.#isTitled ? this.#painter.title(this.#screen, width) : [];
    const parts = this.#painter.parts(this.#screen, width);
    return this.#pager.render(this.#theme, title.length > 0 ? title.concat(parts) : parts, width, height);
  }

  invalidate(): void {
    this.#painter.invalidate();
  }
}
