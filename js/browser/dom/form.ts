// Several questions in one dialog, each a group of radio buttons.
import type { FormQuestion, FormReply, ShowForm } from "../../core/protocol.ts";
import { type FormPorts, type Replies, servingForms } from "../../core/screens.ts";
import { type DialogHandle, dialogHead, guardTypeAhead, showDialog } from "./dialog.ts";
import { button, el, uniqueId } from "./element.ts";

export function formPorts(place: Element): FormPorts {
  return servingForms((form, replies, signal) => showDialog<true>(place, signal, (it) => fillForm(it, form, replies)));
}

function fillForm(handle: DialogHandle<true>, { title, summary, questions }: ShowForm, replies: Replies) {
  const count = el("span", { class: "ch-muted", role: "status" });
  const advance = (from: number) => {
    const later = replies.indexOf(null, from);
    const first = replies.indexOf(null);
    if (first < 0) handle.close(true);
    else drawn[later < 0 ? first : later]?.start?.focus();
  };
  const drawn = questions.map((question, at) => {
    const onReply = (reply: FormReply | null) => {
      replies[at] = reply;
      count.textContent = `${replies.filter((it) => it !== null).length} of ${replies.length} answered`;
    };
    return drawQuestion(question, onReply, () => advance(at));
  });
  const finish = button({ class: "ch-button ch-primary" }, () => advance(0), "Finish");
  const cancel = button({ class: "ch-button" }, () => handle.close(null), "Cancel");
  const groups = drawn.map(({ group }) => group);
  const body = el("div", { class: "ch-body" }, summary && el("p", { class: "ch-muted" }, summary), groups);
  handle.dialog.append(dialogHead(handle, title), body, el("footer", {}, finish, cancel, count));
  guardTypeAhead(handle.dialog, [finish]);
  return drawn[0]?.start;
}

function drawQuestion(question: FormQuestion, onReply: (reply: FormReply | null) => void, onEnter: () => void) {
  const name = uniqueId();
  const own = question.allowsTyping
    ? el("input", { placeholder: "Type an answer…", "aria-label": "Your own answer", autocomplete: "off" })
    : undefined;
  const radios: HTMLInputElement[] = [];
  const labels = question.choices.map(({ label, detail, isRecommended }, at) => {
    const radio = el("input", { type: "radio", name });
    radio.addEventListener("change", () => {
      if (own) own.value = "";
      onReply(at);
    });
    radios.push(radio);
    const note = isRecommended && el("span", { class: "ch-muted" }, " (recommended)");
    const words = el("span", {}, label, note, detail && el("small", {}, detail));
    return el("label", { class: "ch-choice" }, radio, words);
  });
  own?.addEventListener("input", () => {
    for (const radio of radios) radio.checked = false;
    onReply(own.value.trim() || null);
  });
  const group = el("fieldset", {}, el("legend", {}, question.text), labels, own);
  group.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    radios.find((radio) => radio === event.target)?.click();
    onEnter();
  });
  const recommended = question.choices.findIndex((choice) => choice.isRecommended);
  return { group, start: radios[Math.max(recommended, 0)] ?? own };
}
