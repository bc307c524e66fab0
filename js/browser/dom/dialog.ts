// A native modal dialog, which keeps the focus inside it and gives it back when it closes.
import { QUIET_MS } from "../../core/screens.ts";
import { button, type Child, el, setAttributes, uniqueId } from "./element.ts";

export interface DialogHandle<Result> {
  dialog: HTMLDialogElement;
  close(answer: Result | null): void;
}

/** `fill` returns the element that gets the focus. Esc and the signal answer with null. */
export function showDialog<Result>(
  place: Element,
  signal: AbortSignal,
  fill: (handle: DialogHandle<Result>) => HTMLElement | undefined,
): Promise<Result | null> {
  if (signal.aborted) return Promise.resolve(null);
  const { promise, resolve } = Promise.withResolvers<Result | null>();
  const dialog = el("dialog", { class: "ch-dialog" });
  const dismiss = () => close(null);
  const close = (answer: Result | null) => {
    signal.removeEventListener("abort", dismiss);
    dialog.close();
    dialog.remove();
    restoreCaret();
    resolve(answer);
  };
  signal.addEventListener("abort", dismiss);
  dialog.addEventListener("close", dismiss);
  const first = fill({ dialog, close });
  dialog.addEventListener("keydown", (event) => {
    // Keys that are pressed in a dialog must not reach the page's own shortcuts, such as Esc to stop.
    event.stopPropagation();
    if (event.key !== "Escape" || event.defaultPrevented || event.isComposing) return;
    // The browser's default action may close the dialog below this one too.
    event.preventDefault();
    dismiss();
  });
  place.append(dialog);
  dialog.showModal();
  first?.focus({ preventScroll: true });
  return promise;
}

/** Chromium gives a field its focus back when a dialog closes, but not its caret, and the field then takes no text. */
function restoreCaret(): void {
  let focused = document.activeElement;
  while (focused?.shadowRoot?.activeElement) focused = focused.shadowRoot.activeElement;
  if (!(focused instanceof HTMLElement) || !focused.matches(":read-write")) return;
  focused.blur();
  focused.focus({ preventScroll: true });
}

/** The title, which also labels the dialog, and the Close button. */
export function dialogHead<Result>({ dialog, close }: DialogHandle<Result>, ...title: Child[]): HTMLElement {
  const id = uniqueId();
  setAttributes(dialog, { "aria-labelledby": id });
  const dismiss = button({ class: "ch-close", "aria-label": "Close" }, () => close(null), "×");
  return el("header", {}, el("h2", { id }, title), dismiss);
}

/**
 * A question can open while the user is typing or clicking something else. Until the keyboard has been
 * quiet for a moment it takes no key but Esc, and its `answers` take no click.
 */
export function guardTypeAhead(dialog: HTMLDialogElement, answers: HTMLElement[]): void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const disable = (isDisabled: true | undefined) => {
    for (const answer of answers) setAttributes(answer, { "aria-disabled": isDisabled });
  };
  const restart = () => {
    clearTimeout(timer);
    disable(true);
    timer = setTimeout(() => {
      timer = undefined;
      disable(undefined);
    }, QUIET_MS);
  };
  const onKey = (event: KeyboardEvent) => {
    if (event.key === "Escape") return;
    const isStray = event.key.length === 1 && event.key !== " " && !(event.target instanceof HTMLInputElement);
    if (timer === undefined && (!isStray || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    restart();
  };
  dialog.addEventListener("keydown", onKey, { capture: true });
  restart();
}
