// Several questions in one dialog: one is open at a time, and the answers to the others are in sight.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Input } from "@earendil-works/pi-tui";
import type { FormQuestion, ShowForm } from "../../core/protocol.ts";
import { type FormPorts, type Replies, servingForms } from "../../core/screens.ts";
import { type DialogHandle, showDialog, type View } from "./dialog.ts";
import { hints, isCancel, isClose, isConfirm, isSideways, lineStep, tabStep } from "./keys.ts";
import { cursorOf, markOf, titled } from "./marks.ts";
import { clamp, clip, cut, filled, flow, hang, wrap } from "./text.ts";
import { TypeAheadGuard } from "./type-ahead.ts";

export function formPorts(ctx: ExtensionContext): FormPorts {
  return servingForms((form, replies, signal) => {
    const blocked = { kind: "question", message: form.title } as const;
    return showDialog<true>(ctx.ui, { signal, blocked }, (it) => new Form(it, form, replies));
  });
}

const OWN_ANSWER = "Type an answer…";
const NO_QUESTION: FormQuestion = { text: "", choices: [], allowsTyping: false };

export class Form implements View {
  readonly #handle: DialogHandle<true>;
  readonly #form: ShowForm;
  readonly #replies: Replies;
  readonly #guard: TypeAheadGuard;
  /** One for each question, so that a draft outlives a look at another. */
  readonly #inputs: Input[];
  #at = 0;
  /** One past the choices is the line to type in. */
  #cursor = 0;
  #isFocused = true;

  /** Each reply is in `replies` as soon as it is given. */
  constructor(handle: DialogHandle<true>, form: ShowForm, replies: Replies) {
    this.#handle = handle;
    this.#form = form;
    this.#replies = replies;
    this.#guard = new TypeAheadGuard(handle.redraw);
    const placeholderStyle = (text: string) => handle.theme.fg("muted", text);
    this.#inputs = form.questions.map(() => new Input({ prompt: "", placeholder: OWN_ANSWER, placeholderStyle }));
    this.#open(0);
  }

  get #question(): FormQuestion {
    return this.#form.questions[this.#at] ?? NO_QUESTION;
  }

  get #input(): Input | undefined {
    return this.#cursor === this.#question.choices.length ? this.#inputs[this.#at] : undefined;
  }

  #open(at: number): void {
    this.#at = clamp(at, 0, this.#form.questions.length - 1);
    const reply = this.#replies[this.#at];
    const { choices } = this.#question;
    const recommended = choices.findIndex((choice) => choice.isRecommended);
    this.#cursor = typeof reply === "string" ? choices.length : (reply ?? Math.max(recommended, 0));
  }

  handleInput(input: string): void {
    const { choices, allowsTyping } = this.#question;
    // While the field has text, left and right move its cursor and do not switch the question.
    const step = this.#input?.getValue() && isSideways(input) ? 0 : tabStep(input);
    if (isClose(input) || (isCancel(input) && this.#at === 0)) this.#handle.close(null);
    else if (isCancel(input)) this.#open(this.#at - 1);
    else if (!this.#guard.isReady) this.#guard.restart();
    else if (isConfirm(input)) this.#answer();
    else if (step) this.#open(this.#at + step);
    else if (lineStep(input))
      this.#cursor = clamp(this.#cursor + lineStep(input), 0, choices.length - (allowsTyping ? 0 : 1));
    else if (allowsTyping) this.#type(input);
  }

  /** Typing anywhere starts an answer of one's own. */
  #type(input: string): void {
    const field = this.#inputs[this.#at];
    const before = field?.getValue();
    field?.handleInput(input);
    if (field?.getValue() !== before) this.#cursor = this.#question.choices.length;
  }

  #answer(): void {
    const reply = this.#input?.getValue().trim() ?? this.#cursor;
    if (reply === "") return;
    this.#replies[this.#at] = reply;
    const later = this.#replies.indexOf(null, this.#at);
    const first = this.#replies.indexOf(null);
    if (first < 0) this.#handle.close(true);
    else this.#open(later < 0 ? first : later);
  }

  /** What has no room goes in this order: blank lines, the other questions, the summary, other choices' details. */
  render(width: number, height: number): string[] {
    const { theme } = this.#handle;
    const { title, summary, questions } = this.#form;
    const count = questions.length > 1 ? `${this.#at + 1}/${questions.length}  ` : "";
    const head = [theme.fg("muted", count) + titled(theme, cut(title, width - count.length))];
    const why = summary ? clip(wrap(theme.fg("muted", summary), width), 3, width) : [];
    const others = questions.map((_, at) => this.#closedQuestion(at, width));
    const before = others.slice(0, this.#at);
    const after = others.slice(this.#at + 1);
    const question = hang(`${markOf(theme, "active")} `, theme.bold(this.#question.text), width);
    const choices = this.#choices(width, true).flat();
    const keys = flow(this.#hints(), width);
    const layouts = [
      [...head, ...why, "", ...before, ...question, ...choices, ...after, "", ...keys],
      [...head, ...why, ...before, ...question, ...choices, ...after, ...keys],
      [...head, ...why, ...question, ...choices, ...keys],
      [...head, ...question, ...choices, ...keys],
    ];
    const whole = layouts.find((lines) => lines.length <= height);
    if (whole) return whole;
    const room = Math.max(height - head.length - question.length - keys.length, 1);
    const brief = this.#choices(width, false);
    const start = brief.slice(0, this.#cursor).flat().length;
    const end = brief.slice(0, this.#cursor + 1).flat().length;
    return [...head, ...question, ...filled(brief.flat().slice(clamp(end - room, 0, start)), room), ...keys];
  }

  #closedQuestion(at: number, width: number): string {
    const { theme } = this.#handle;
    const reply = this.#replies[at];
    const { text, choices } = this.#form.questions[at] ?? NO_QUESTION;
    const answer = typeof reply === "number" ? choices[reply]?.label : reply;
    if (!answer) return `${markOf(theme, "waiting")} ${theme.fg("muted", cut(text, width - 2))}`;
    const asked = cut(text, Math.max(width - answer.length - 4, width >> 1));
    return `${markOf(theme, "done")} ${theme.fg("muted", asked)}  ${answer}`;
  }

  /** The lines of each choice, then the line to type in. */
  #choices(width: number, withAllDetails: boolean): string[][] {
    const { theme } = this.#handle;
    const { choices, allowsTyping } = this.#question;
    const margin = (at: number) => `  ${cursorOf(theme, at === this.#cursor && this.#guard.isReady)}`;
    const lines = choices.map(({ label, detail, isRecommended }, at) => {
      const notes =
        (isRecommended ? theme.fg("muted", " (recommended)") : "") +
        (this.#replies[this.#at] === at ? ` ${markOf(theme, "done")}` : "");
      const isHere = at === this.#cursor;
      const details = detail && (withAllDetails || isHere) ? hang("      ", theme.fg("muted", detail), width) : [];
      return [...hang(margin(at), theme.fg(isHere ? "accent" : "text", label) + notes, width), ...details];
    });
    if (!allowsTyping) return lines;
    if (this.#input) this.#input.focused = this.#isFocused;
    const idle = this.#inputs[this.#at]?.getValue() || theme.fg("text", OWN_ANSWER);
    return [...lines, [margin(choices.length) + (this.#input?.render(width - 4)[0] ?? idle)]];
  }

  #hints(): string[] {
    const isLast = this.#replies.every((reply, at) => reply !== null || at === this.#at);
    return [
      hints.move("navigate"),
      hints.confirm(isLast ? "finish" : "answer"),
      ...(this.#replies.length > 1 ? [hints.tab("question")] : []),
      ...(this.#at > 0 ? [hints.cancel("back"), hints.key("ctrl+c", "cancel")] : [hints.cancel("cancel")]),
    ];
  }

  setFocus(isFocused: boolean): void {
    this.#isFocused = isFocused;
    if (isFocused) this.#guard.restart();
  }

  dispose(): void {
    this.#guard.dispose();
  }
}
