// The one widget above the editor, for all calls that are at work. It is gone when none is.

import type { ExtensionUIContext, Theme } from "@earendil-works/pi-coding-agent";
import { type Component, type TUI, truncateToWidth } from "@earendil-works/pi-tui";
import type { DigestLine, LiveWork } from "../core/protocol.ts";
import { FRAME_MS } from "../core/screens.ts";
import { drawLine } from "./transcript/lines.ts";
import type { Digester } from "./transcript/view.ts";

const KEY = "chalin";

export class LiveWidget {
  readonly #digest: Digester;
  readonly #work = new Map<symbol, LiveWork>();
  #lines: DigestLine[] = [];
  #tui: TUI | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(digest: Digester) {
    this.#digest = digest;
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
    ui.setWidget(KEY, (tui, theme) => this.#component(tui, theme));
  }

  remove(ui: ExtensionUIContext, call: symbol): void {
    if (!this.#work.delete(call) || this.#work.size > 0) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    ui.setWidget(KEY, undefined);
  }

  #refresh(): void {
    const { lines } = this.#digest({ type: "live", work: [...this.#work.values()] });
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
