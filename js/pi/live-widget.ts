// The one widget above the editor, for all calls that are at work. It is gone when none is.

import type { ExtensionUIContext, Theme } from "@earendil-works/pi-coding-agent";
import { type Component, isKeyRelease, matchesKey, type TUI, truncateToWidth } from "@earendil-works/pi-tui";
import type { DigestLine, LiveWork } from "../core/protocol.ts";
import { FRAME_MS } from "../core/screens.ts";
import { drawLine } from "./transcript/lines.ts";
import type { Digester } from "./transcript/view.ts";

const KEY = "chalin";
/** In Pi it moves the cursor left, which does nothing in an empty editor. */
const BACKGROUND_KEY = "ctrl+b";

export class LiveWidget {
  readonly #digest: Digester;
  readonly #work = new Map<symbol, LiveWork>();
  #lines: DigestLine[] = [];
  #tui: TUI | undefined;
  #timer: NodeJS.Timeout | undefined;
  #stopListening: (() => void) | undefined;
  readonly #sendToBackground: () => void;

  constructor(digest: Digester, sendToBackground: () => void) {
    this.#digest = digest;
    this.#sendToBackground = sendToBackground;
  }

  /** False while one of Pi's own selectors has the focus. Pi has no event for that. */
  get editorHasFocus(): boolean {
    // Pi's terminals have this method, though their interface does not promise it.
    const tui: (TUI & { getFocusedComponent?(): Component | null }) | undefined = this.#tui;
    const focused = tui?.getFocusedComponent?.();
    return !focused || "getText" in focused;
  }

  show(ui: ExtensionUIContext, call: symbol, work: LiveWork): void {
    this.#work.set(call, work);
    if (this.#timer) return;
    this.#timer = setInterval(() => this.#refresh(), FRAME_MS).unref();
    this.#refresh();
    this.#stopListening = ui.onTerminalInput((input) => {
      if (!matchesKey(input, BACKGROUND_KEY) || isKeyRelease(input)) return undefined;
      if (!this.#hasForegroundRun || !this.editorHasFocus || ui.getEditorText()) return undefined;
      this.#sendToBackground();
      return { consume: true };
    });
    ui.setWidget(KEY, (tui, theme) => this.#component(tui, theme));
  }

  remove(ui: ExtensionUIContext, call: symbol): void {
    if (!this.#work.delete(call) || this.#work.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#stopListening?.();
    ui.setWidget(KEY, undefined);
  }

  get #hasForegroundRun(): boolean {
    return [...this.#work.values()].some((work) => work.isForegroundRun);
  }

  #refresh(): void {
    const { lines } = this.#digest({ type: "live", work: [...this.#work.values()] });
    const [first] = lines;
    if (first && this.#hasForegroundRun)
      first.figures = [first.figures, `${BACKGROUND_KEY} background`].filter(Boolean).join(" · ");
    if (JSON.stringify(lines) === JSON.stringify(this.#lines)) return;
    this.#lines = lines;
    this.#tui?.requestRender();
  }

  #component(tui: TUI, theme: Theme): Component {
    this.#tui = tui;
    const style = { label: (text: string) => theme.bold(text), text: "muted" } as const;
    return {
      invalidate() {},
      render: (width) =>
        this.#lines
          .flatMap((line) => drawLine(line, width - 2, theme, style))
          .map((row) => truncateToWidth(` ${row}`, width)),
    };
  }
}
