// What a panel needs of its body, be that a list or a page.
import type { Previewing } from "../../core/panels/view.ts";
import type { Gesture, Panel } from "../../core/protocol.ts";

/** The key name for Ctrl+A, and for Cmd+A on a Mac. */
export const ALL_KEY = "Control+A";

/** Something that a key does, which is also a button. */
export interface Command {
  key: string;
  label: string;
  isEnabled: boolean;
}

export interface PanelBody extends Previewing {
  readonly element: HTMLElement;
  /** Called while the element is in the page. */
  update(panel: Panel): void;
  focus(): void;
  commands(): Command[];
  /** Gives the gesture that the key stands for, or else whether the body used the key itself. */
  press(key: string): Gesture | boolean;
}
