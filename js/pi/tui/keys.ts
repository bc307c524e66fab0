// Pi's key bindings as these components read them, and the hints that name them.
import { rawKeyHint } from "@earendil-works/pi-coding-agent";
import { decodePrintableKey, getKeybindings, type Keybinding, matchesKey } from "@earendil-works/pi-tui";

const is = (input: string, binding: Keybinding) => getKeybindings().matches(input, binding);

export const isConfirm = (input: string): boolean => is(input, "tui.select.confirm") || input === "\n";
export const isCancel = (input: string): boolean => is(input, "tui.select.cancel");
export const isClose = (input: string): boolean => matchesKey(input, "ctrl+c");
export const isSideways = (input: string): boolean => matchesKey(input, "left") || matchesKey(input, "right");

/** The character that was typed, in any keyboard protocol. */
export const letterOf = (input: string): string | undefined =>
  /^\P{C}$/u.test(input) ? input : decodePrintableKey(input);

export function lineStep(input: string): number {
  if (is(input, "tui.select.up")) return -1;
  return is(input, "tui.select.down") ? 1 : 0;
}

/** The plain arrows belong to the list beside a preview. */
export function previewStep(input: string): number {
  if (matchesKey(input, "shift+up")) return -1;
  return matchesKey(input, "shift+down") ? 1 : 0;
}

export function pageStep(input: string): number {
  if (is(input, "tui.select.pageUp")) return -1;
  return is(input, "tui.select.pageDown") ? 1 : 0;
}

/** How many lines a key moves by. Zero for a key that does not move. */
export function distance(input: string, page: number): number {
  if (matchesKey(input, "home")) return -Infinity;
  if (matchesKey(input, "end")) return Infinity;
  return lineStep(input) || pageStep(input) * Math.max(page, 1);
}

export function tabStep(input: string): number {
  if (matchesKey(input, "shift+tab") || matchesKey(input, "left")) return -1;
  return is(input, "tui.input.tab") || matchesKey(input, "right") ? 1 : 0;
}

const SHORT_NAMES: Record<string, string> = { up: "↑", down: "↓", escape: "esc", pageUp: "pgup", pageDown: "pgdn" };

/** Only the first of a binding's keys: a panel has many hints, and may have 50 columns. */
function nameOf(binding: Keybinding): string {
  const [key = ""] = getKeybindings().getKeys(binding);
  return SHORT_NAMES[key] ?? key;
}

export const hints = {
  key: rawKeyHint,
  move: (label: string) =>
    rawKeyHint(`${nameOf("tui.select.up")}/${nameOf("tui.select.down")}`.replace("↑/↓", "↑↓"), label),
  page: (label: string) => rawKeyHint(`${nameOf("tui.select.pageUp")}/${nameOf("tui.select.pageDown")}`, label),
  tab: (label: string) => rawKeyHint(nameOf("tui.input.tab"), label),
  confirm: (label: string) => rawKeyHint(nameOf("tui.select.confirm"), label),
  cancel: (label: string) => rawKeyHint(nameOf("tui.select.cancel"), label),
};
