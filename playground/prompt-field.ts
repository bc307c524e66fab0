// The field that the user types in, with the completion of commands.
import { el, setAttributes } from "../js/browser/dom/element.ts";
import type { Completion } from "../js/core/protocol.ts";
import { byId } from "./page.ts";

export interface PromptFieldOptions {
  /** Returns whether the text was taken. */
  onSend(text: string): boolean;
  onStop(): void;
  /** Each value is the whole text that it leads to. */
  complete(text: string): Promise<Completion[]>;
}

export class PromptField {
  readonly #field = byId("prompt", HTMLTextAreaElement);
  readonly #list = byId("completions", HTMLDivElement);
  readonly #stop = byId("stop", HTMLButtonElement);
  readonly #options: PromptFieldOptions;
  #completions: Completion[] = [];
  /** Until the user picks a completion, Enter sends what they typed. */
  #cursor = -1;

  constructor(options: PromptFieldOptions) {
    this.#options = options;
    byId("composer", HTMLFormElement).addEventListener("submit", (event) => {
      event.preventDefault();
      this.#send();
    });
    this.#stop.addEventListener("click", options.onStop);
    this.#field.addEventListener("input", () => this.#complete());
    this.#field.addEventListener("blur", () => this.#offer([]));
    this.#field.addEventListener("keydown", (event) => {
      if (!event.isComposing && !event.shiftKey && this.#press(event)) event.preventDefault();
    });
    // The field keeps the focus.
    this.#list.addEventListener("mousedown", (event) => event.preventDefault());
  }

  set isBusy(isBusy: boolean) {
    if (!isBusy && document.activeElement === this.#stop) this.focus();
    this.#stop.hidden = !isBusy;
  }

  focus(): void {
    this.#field.focus();
  }

  /** Puts a text in the field, and selects its first placeholder, such as `<agent>`. */
  fill(text: string): void {
    this.#field.value = text;
    this.focus();
    const placeholder = /<[^>]*>|\[[^\]]*\]/.exec(text);
    if (placeholder) this.#field.setSelectionRange(placeholder.index, placeholder.index + placeholder[0].length);
    void this.#complete();
  }

  #press({ key, repeat }: KeyboardEvent): boolean {
    const count = this.#completions.length;
    const picked = this.#completions[key === "Tab" ? Math.max(this.#cursor, 0) : this.#cursor];
    if ((key === "Enter" || key === "Tab") && picked) this.fill(`${picked.value.trimEnd()} `);
    else if (key === "Enter") this.#send();
    else if (key === "Escape" && count > 0) this.#offer([]);
    // The press that closed a dialog is followed by its repeats.
    else if (key === "Escape" && !repeat && !this.#field.value) this.#options.onStop();
    else if (key === "ArrowDown" && count > 0) this.#moveTo((this.#cursor + 1) % count);
    else if (key === "ArrowUp" && count > 0) this.#moveTo(this.#cursor > 0 ? this.#cursor - 1 : count - 1);
    else return false;
    return true;
  }

  #send(): void {
    const text = this.#field.value.trim();
    if (!text || !this.#options.onSend(text)) return;
    this.#field.value = "";
    this.#offer([]);
  }

  async #complete(): Promise<void> {
    const text = this.#field.value;
    this.#moveTo(-1);
    const completions = text.startsWith("/") ? await this.#options.complete(text).catch(() => []) : [];
    if (text === this.#field.value && document.activeElement === this.#field) this.#offer(completions);
  }

  #offer(completions: Completion[]): void {
    this.#completions = completions;
    this.#list.hidden = completions.length === 0;
    const options = completions.map(({ value, label, description }, at) => {
      const option = el("div", { role: "option", id: `completion-${at}` }, el("b", {}, label), description);
      option.addEventListener("click", () => this.fill(`${value.trimEnd()} `));
      return option;
    });
    this.#list.replaceChildren(...options);
    this.#moveTo(-1);
  }

  #moveTo(cursor: number): void {
    this.#cursor = cursor;
    const options = [...this.#list.children];
    for (const [at, option] of options.entries()) setAttributes(option, { "aria-selected": at === cursor });
    options[cursor]?.scrollIntoView({ block: "nearest" });
    setAttributes(this.#field, { "aria-activedescendant": options[cursor]?.id });
  }
}
