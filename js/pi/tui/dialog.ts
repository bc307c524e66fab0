// Puts a view in the place of Pi's editor, between borders and within the terminal.
import type { ExtensionUIContext, Theme } from "@earendil-works/pi-coding-agent";
import type { Component, Focusable, TUI } from "@earendil-works/pi-tui";
import { fit } from "./text.ts";

export interface View {
  /** Lines beyond the width or the height are cut. */
  render(width: number, height: number): string[];
  handleInput(input: string): void;
  scroll?(lines: number): void;
  /** Called when the view gets the focus, or loses it to a dialog above. */
  setFocus?(isFocused: boolean): void;
  /** The theme changed. */
  invalidate?(): void;
  dispose?(): void;
}

export interface DialogHandle<Result> {
  theme: Theme;
  redraw(): void;
  close(result: Result | null): void;
}

type Blocked = NonNullable<Parameters<ExtensionUIContext["custom"]>[1]>["blocked"];

/** The least height of a dialog, even if that pushes Pi's other parts off the screen. */
const LEAST_ROWS = 12;
/** The height assumed for the footer, a status line and a widget when they cannot be measured. */
const USUAL_NEIGHBOURS = 11;

/** Null if it was dismissed, aborted, or taken down by Pi. */
export function showDialog<Result>(
  ui: ExtensionUIContext,
  { signal, blocked }: { signal: AbortSignal; blocked?: Blocked },
  create: (handle: DialogHandle<Result>) => View,
): Promise<Result | null> {
  if (signal.aborted) return Promise.resolve(null);
  return new Promise((resolve, reject) => {
    const shown = ui.custom<void>(
      (tui, theme, _keys, done) => {
        const close = (result: Result | null) => {
          resolve(result);
          done();
        };
        const abort = () => close(null);
        signal.addEventListener("abort", abort);
        const view = create({ theme, close, redraw: () => tui.requestRender() });
        return framed(tui, theme, view, () => {
          signal.removeEventListener("abort", abort);
          // On a reload Pi disposes of a dialog and leaves its promise pending.
          resolve(null);
        });
      },
      { blocked },
    );
    shown.catch(reject);
  });
}

function framed(tui: TUI, theme: Theme, view: View, onDispose: () => void): Component & { dispose(): void } {
  let isFocused = false;
  const component: Component & Focusable & { dispose(): void } = {
    capturesViewportInput: true,
    get focused() {
      return isFocused;
    },
    set focused(value) {
      isFocused = value;
      view.setFocus?.(value);
    },
    render: (width) => frame(theme, view, width, roomFor(component, tui, width)),
    handleInput(input) {
      view.handleInput(input);
      tui.requestRender();
    },
    handleMouse({ wheelDelta }) {
      if (!wheelDelta || !view.scroll) return undefined;
      view.scroll(wheelDelta);
      tui.requestRender();
      return { handled: true };
    },
    invalidate: () => view.invalidate?.(),
    dispose() {
      view.dispose?.();
      onDispose();
    },
  };
  return component;
}

/** A view that is too tall keeps its end, where its choices and keys are. */
export function frame(theme: Theme, view: View, width: number, height: number): string[] {
  const border = theme.fg("border", "─".repeat(width));
  const lines = view.render(width - 2, height - 2).slice(2 - height);
  return [border, ...lines.map((line) => fit(` ${line}`, width)), border];
}

/** Pi tells a component its width only, so the rest of the dock is measured. The first child is the transcript. */
function roomFor(component: Component, tui: TUI, width: number): number {
  const holds = (child: Component) =>
    "children" in child && Array.isArray(child.children) && child.children.includes(component);
  const dock = tui.children.slice(1);
  const taken = dock.some(holds)
    ? dock.reduce((rows, child) => rows + (holds(child) ? 0 : child.render(width).length), 1)
    : USUAL_NEIGHBOURS;
  return Math.max(tui.terminal.rows - taken, LEAST_ROWS);
}
