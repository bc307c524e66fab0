// A list to choose from, which narrows as the user types.
import { Input } from "@earendil-works/pi-tui";
import { choiceRow } from "../../core/panels/list.ts";
import type { Pick } from "../../core/protocol.ts";
import type { DialogHandle, View } from "./dialog.ts";
import { hints, isCancel, isConfirm } from "./keys.ts";
import { List } from "./list.ts";
import { titled } from "./marks.ts";
import { clamp, clip, filled, flow, wrap } from "./text.ts";

const TALLEST_LIST = 13;
const TALLEST_TITLE = 4;
const TALLEST_DESCRIPTION = 4;

export class Picker implements View {
  readonly #handle: DialogHandle<number>;
  readonly #title: string;
  readonly #list: List;
  readonly #search: Input;
  readonly #longest: string;

  constructor(handle: DialogHandle<number>, { title, choices }: Pick) {
    const { theme } = handle;
    this.#handle = handle;
    this.#title = title;
    this.#list = new List(theme);
    this.#search = new Input({ placeholder: "type to search", placeholderStyle: (text) => theme.fg("dim", text) });
    this.#list.setRows(
      choices.map(({ label, description, isCurrent }, at) => ({
        ...choiceRow(at, label, description),
        mark: isCurrent ? "done" : "plain",
      })),
    );
    this.#list.select(String(choices.findIndex((choice) => choice.isCurrent)));
    const texts = choices.map(({ label, description }) => `${label}: ${description}`);
    this.#longest = texts.reduce((longest, text) => (text.length > longest.length ? text : longest), "");
  }

  handleInput(input: string): void {
    const { current } = this.#list;
    if (isCancel(input)) this.#handle.close(null);
    else if (isConfirm(input)) current && this.#handle.close(Number(current.id));
    else if (!this.#list.handleInput(input)) {
      this.#search.handleInput(input);
      this.#list.filter(this.#search.getValue());
    }
  }

  scroll(lines: number): void {
    this.#list.move(Math.sign(lines));
  }

  render(width: number, height: number): string[] {
    const list = this.#list;
    const { theme } = this.#handle;
    const title = clip(wrap(titled(theme, this.#title), width), TALLEST_TITLE, width);
    const head = [...title, ...this.#search.render(width)];
    const foot = ["", ...flow([hints.move("navigate"), hints.confirm("choose"), hints.cancel("cancel")], width)];
    const room = height - head.length - foot.length;
    const whole = list.fullWidth > width ? this.#inFull(width, Math.min(TALLEST_DESCRIPTION, (room >> 1) - 1)) : [];
    const rows = clamp(list.fullHeight, 1, Math.min(TALLEST_LIST, room - whole.length));
    return [...head, ...list.render(width, rows), ...whole, ...foot];
  }

  /** Where rows are cut, the one under the cursor is repeated below them, in a place of constant height. */
  #inFull(width: number, most: number): string[] {
    if (most < 1) return [];
    const { current } = this.#list;
    const { theme } = this.#handle;
    const height = Math.min(wrap(this.#longest, width).length, most);
    const text = current ? current.label + theme.fg("muted", current.cells[0] ? `: ${current.cells[0]}` : "") : "";
    return ["", ...filled(clip(wrap(text, width), height, width), height)];
  }

  setFocus(isFocused: boolean): void {
    this.#search.focused = isFocused;
  }
}
