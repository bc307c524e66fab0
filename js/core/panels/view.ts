// Which panel is shown, and the bodies of those shown before. Each renderer extends it with drawing and keys.
import type { Gesture, Panel, Screen } from "../protocol.ts";

/** Only a list has previews. */
export interface Previewing {
  takeFocus?(): Gesture | undefined;
  preview?(row: string, screen: Screen): void;
}

export abstract class BasePanelView<Body extends Previewing = Previewing> {
  protected current: { panel: Panel; body: Body } | undefined;
  readonly #bodies = new Map<string, Body>();

  abstract show(panel: Panel): void;

  /** Gives the gesture that the key stands for, or else whether the view used the key itself. */
  abstract press(key: string): Gesture | boolean | undefined;

  get id(): string | undefined {
    return this.current?.panel.id;
  }

  preview(row: string, screen: Screen): void {
    this.current?.body.preview?.(row, screen);
  }

  /** The gesture that requests the preview of the cursor's row, unless it was requested already. */
  takeFocus(): Gesture | undefined {
    return this.current?.body.takeFocus?.();
  }

  protected get bodies(): Iterable<Body> {
    return this.#bodies.values();
  }

  /** Makes the panel current. One that was shown before gets its body back, with the cursor and the search. */
  protected enter(panel: Panel, newBody: () => Body): Body {
    const key = `${panel.body.type} ${panel.id}`;
    const body = this.#bodies.get(key) ?? newBody();
    this.#bodies.set(key, body);
    this.current = { panel, body };
    return body;
  }

  /** The gesture for the tab that is `step` places on. The first tab follows the last. */
  protected tabGesture(step: number): Gesture | undefined {
    const tabs = this.current?.panel.tabs ?? [];
    if (step === 0 || tabs.length < 2) return undefined;
    return { type: "tab", index: (tabs.findIndex((tab) => tab.isCurrent) + step + tabs.length) % tabs.length };
  }
}
