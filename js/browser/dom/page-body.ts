// A panel's body that is a screen to scroll.
import type { Gesture, Key, Panel } from "../../core/protocol.ts";
import type { Command, PanelBody } from "./body.ts";
import { el, setAttributes } from "./element.ts";
import { updateScreen } from "./screen.ts";

const NEAR_END_PIXELS = 8;

export class PageBody implements PanelBody {
  readonly #screen = el("div", { class: "ch-screen" });
  readonly element = el("div", { class: "ch-body ch-page", role: "document", tabindex: 0 }, this.#screen);
  #keys: Key[] = [];
  #scrollTop = 0;
  #isAtEnd = true;
  #follows = false;

  constructor() {
    this.element.addEventListener("scroll", () => this.#noteScrolling());
    const resized = new ResizeObserver(
      () => this.#follows && this.#isAtEnd && this.#scrollTo(this.element.scrollHeight),
    );
    for (const element of [this.element, this.#screen]) resized.observe(element);
  }

  update({ body, keys, trail }: Panel): void {
    if (body.type !== "page") return;
    // A detached element reports 0. An attached one may have scrolled without its event having fired yet.
    if (this.element.scrollTop > 0) this.#noteScrolling();
    this.#keys = keys;
    this.#follows = body.follows;
    setAttributes(this.element, { "aria-label": trail.at(-1) });
    updateScreen(this.#screen, body.screen);
    this.#scrollTo(body.follows && this.#isAtEnd ? this.element.scrollHeight : this.#scrollTop);
  }

  /** Records a position that the user scrolled to, and ignores one that this class set. */
  #noteScrolling(): void {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    if (scrollTop === this.#scrollTop) return;
    this.#scrollTop = scrollTop;
    this.#isAtEnd = scrollHeight - scrollTop - clientHeight < NEAR_END_PIXELS;
  }

  #scrollTo(top: number): void {
    if (this.element.scrollTop !== top) this.element.scrollTop = top;
    this.#scrollTop = this.element.scrollTop;
  }

  focus(): void {
    this.element.focus();
  }

  commands(): Command[] {
    return this.#keys.map(({ letter, label }) => ({ key: letter, label, isEnabled: true }));
  }

  press(key: string): Gesture | boolean {
    return this.#keys.some(({ letter }) => letter === key) && { type: "key", letter: key, rows: [] };
  }
}
