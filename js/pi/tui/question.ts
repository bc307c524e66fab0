// A screen to judge, and its choices. The screen scrolls; the choices stay in sight.
import type { Ask } from "../../core/protocol.ts";
import type { DialogHandle, View } from "./dialog.ts";
import { hints, isCancel, isConfirm, lineStep } from "./keys.ts";
import { cursorOf, titled } from "./marks.ts";
import { Pager } from "./pager.ts";
import { ScreenPainter } from "./screen.ts";
import { clamp, flow, hang, wrap } from "./text.ts";
import { TypeAheadGuard } from "./type-ahead.ts";

/** A longer title scrolls with the rest, since nothing of a question may be cut. */
const TALLEST_FIXED_TITLE = 2;

export class Question implements View {
  readonly #handle: DialogHandle<number>;
  readonly #ask: Ask;
  readonly #painter: ScreenPainter;
  readonly #pager = new Pager();
  readonly #guard: TypeAheadGuard;
  #cursor = 0;

  constructor(handle: DialogHandle<number>, ask: Ask) {
    this.#handle = handle;
    this.#ask = ask;
    this.#painter = new ScreenPainter(handle.theme);
    this.#guard = new TypeAheadGuard(handle.redraw);
  }

  handleInput(input: string): void {
    if (isCancel(input)) this.#handle.close(null);
    else if (!this.#guard.isReady) this.#guard.restart();
    else if (isConfirm(input)) this.#handle.close(this.#cursor);
    else if (lineStep(input)) this.#cursor = clamp(this.#cursor + lineStep(input), 0, this.#ask.choices.length - 1);
    else if (!this.#pager.handleInput(input)) this.#guard.restart();
  }

  scroll(lines: number): void {
    this.#pager.scroll(lines);
  }

  render(width: number, height: number): string[] {
    const { theme } = this.#handle;
    const { screen } = this.#ask;
    const title =
      screen.tone === "info" ? wrap(titled(theme, screen.title), width) : this.#painter.title(screen, width);
    const parts = this.#painter.parts(screen, width);
    const choices = this.#ask.choices.flatMap((choice, at) => {
      const isHere = at === this.#cursor && this.#guard.isReady;
      return hang(cursorOf(theme, isHere), theme.fg(isHere ? "accent" : "text", choice), width);
    });
    const keys = [hints.move("navigate"), hints.confirm("select"), hints.cancel("cancel")];
    const airy = [...title, ...(parts.length > 0 ? [""] : []), ...parts, "", ...choices, "", ...flow(keys, width)];
    if (airy.length <= height) return airy;
    const dense = [...title, ...parts.filter(Boolean), "", ...choices, ...flow(keys, width)];
    if (dense.length <= height) return dense;
    const head = title.length <= TALLEST_FIXED_TITLE ? title : [];
    const foot = [...choices, ...flow([hints.page("scroll"), ...keys.slice(1)], width)];
    const body = title.slice(head.length).concat(parts);
    return [...head, ...this.#pager.render(theme, body, width, height - head.length - foot.length), ...foot];
  }

  setFocus(isFocused: boolean): void {
    if (isFocused) this.#guard.restart();
  }

  invalidate(): void {
    this.#painter.invalidate();
  }

  dispose(): void {
    this.#guard.dispose();
  }
}
