// The dialogs that ask one thing: a choice about a screen, one of a list, a line or a text.
import { choiceRow } from "../../core/panels/list.ts";
import type { Ask, Pick as PickRequest, Row } from "../../core/protocol.ts";
import type { Ports } from "../../core/types.ts";
import { type DialogHandle, dialogHead, guardTypeAhead, showDialog } from "./dialog.ts";
import { button, el, setAttributes, uniqueId } from "./element.ts";
import { List } from "./list.ts";
import { drawTone } from "./marks.ts";
import { drawScreen } from "./screen.ts";

const STEPS: Record<string, number> = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };
const PAGES: Record<string, number> = { PageDown: 0.9, PageUp: -0.9 };

export function questionPorts(place: Element): Pick<Ports, "ui.ask" | "ui.pick" | "ui.input" | "ui.edit"> {
  return {
    "ui.ask": (ask, { signal }) => showDialog<number>(place, signal, (it) => fillAsk(it, ask)),
    "ui.pick": (pick, { signal }) => showDialog<number>(place, signal, (it) => fillPick(it, pick)),
    "ui.input": ({ title }, { signal }) =>
      showDialog<string>(place, signal, (it) => fillText(it, title, el("input", { autocomplete: "off" }), "OK")),
    "ui.edit": ({ title, text }, { signal }) =>
      showDialog<string>(place, signal, (it) => fillText(it, title, el("textarea", { rows: 16 }, text), "Save")),
  };
}

/** The screen scrolls; the choices stay in sight. */
function fillAsk(handle: DialogHandle<number>, { screen, choices }: Ask): HTMLElement | undefined {
  const { dialog, close } = handle;
  const body = el("div", { class: "ch-body", id: uniqueId() }, drawScreen({ ...screen, title: "" }));
  const buttons = choices.map((choice, at) =>
    button({ class: at === 0 ? "ch-button ch-primary" : "ch-button" }, () => close(at), choice),
  );
  setAttributes(dialog, { role: "alertdialog", "aria-describedby": body.id });
  dialog.append(dialogHead(handle, drawTone(screen.tone), screen.title), body, el("footer", {}, buttons));
  guardTypeAhead(dialog, buttons);
  dialog.addEventListener("keydown", (event) => {
    const at = buttons.indexOf(event.target as HTMLButtonElement);
    const step = STEPS[event.key];
    const page = PAGES[event.key];
    if (at < 0 || !(step || page)) return;
    event.preventDefault();
    if (step) buttons[at + step]?.focus();
    if (page) body.scrollBy(0, page * body.clientHeight);
  });
  return buttons[0];
}

function fillPick(handle: DialogHandle<number>, { title, choices }: PickRequest): HTMLElement {
  const choose = (row: Row | undefined) => row && handle.close(Number(row.id));
  const search = el("input", {
    role: "combobox",
    "aria-expanded": true,
    "aria-label": "Search",
    placeholder: "Search",
  });
  const count = el("span", { class: "ch-muted", role: "status" });
  const list = new List({ onClick: choose, controller: search });
  const rows = choices.map(({ label, description, isCurrent }, at) =>
    choiceRow(at, isCurrent ? `${label} (current)` : label, description),
  );
  list.update(title, rows, false);
  list.select(String(choices.findIndex((choice) => choice.isCurrent)));
  search.addEventListener("input", () => {
    list.filter(search.value);
    count.textContent = list.counts;
  });
  for (const element of [search, list.element] as HTMLElement[]) {
    element.addEventListener("keydown", (event) => {
      if (event.isComposing || (element === search && ["Home", "End"].includes(event.key))) return;
      if (event.key === "Enter") choose(list.current);
      if (event.key === "Enter" || list.press(event.key)) event.preventDefault();
    });
  }
  handle.dialog.classList.add("ch-picker");
  handle.dialog.append(dialogHead(handle, title), el("div", { class: "ch-search" }, search, count), list.element);
  return search;
}

function fillText(
  handle: DialogHandle<string>,
  title: string,
  field: HTMLInputElement | HTMLTextAreaElement,
  verb: string,
): HTMLElement {
  const { dialog, close } = handle;
  const isLine = field instanceof HTMLInputElement;
  const keys = el("kbd", { "aria-hidden": true }, isLine ? "Enter" : "Ctrl+Enter");
  const submit = button({ class: "ch-button ch-primary" }, () => close(field.value), verb, keys);
  const cancel = button({ class: "ch-button" }, () => close(null), "Cancel");
  setAttributes(field, { "aria-label": title });
  (field as HTMLElement).addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing || !(isLine || event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    // The key that opened the dialog may still be down.
    if (!event.repeat) close(field.value);
  });
  dialog.append(dialogHead(handle, title), el("div", { class: "ch-body" }, field), el("footer", {}, submit, cancel));
  return field;
}
