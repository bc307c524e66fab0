// What a panel needs of its body, be that a list or a page.
import type { Previewing } from "../../core/panels/view.ts";
import type { Gesture, Panel } from "../../core/protocol.ts";

/** Stands for Ctrl+A or its like among the names of keys. */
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
  /** A gesture, or whether the key was used. */
  press(key: string): Gesture | boolean;
}
