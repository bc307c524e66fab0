// What a panel asks of its body, be that a list or a page.
import type { Previewing } from "../../core/panels/view.ts";
import type { Gesture, Panel } from "../../core/protocol.ts";

export interface PanelBody extends Previewing {
  update(panel: Panel): void;
  /** True if it used the key itself. False leaves the key to the panel. */
  handleInput(input: string): Gesture | boolean;
  scroll(lines: number): void;
  /** A line above the body, which is blank unless there is something to say. */
  status(width: number): string;
  /** The keys that work now, and the most that there may be, for which room is kept. */
  hints(others: string[]): { now: string[]; most: string[] };
  render(width: number, height: number): string[];
  invalidate(): void;
}
