// What the terminal's screens and the page's have in common.
import type { FormReply, Mark, ShowForm } from "./protocol.ts";
import type { Ports } from "./types.ts";

/** Each has a shape of its own, so that colour is never the only sign. */
export const SYMBOLS: Record<Mark, string> = {
  plain: "",
  waiting: "○",
  active: "●",
  done: "✓",
  failed: "✗",
  attention: "!",
  skipped: "–",
};

/** How long the keyboard must be quiet before a question takes keys. */
export const QUIET_MS = 400;
/** However many calls report their progress, this is how often it is drawn. */
export const FRAME_MS = 250;

export type Replies = (FormReply | null)[];
export type FormPorts = Pick<Ports, "ui.form" | "ui.formReplies">;

/** `show` puts each reply into `replies` as soon as it is given, since the form may be aborted. */
export function servingForms(
  show: (form: ShowForm, replies: Replies, signal: AbortSignal) => Promise<true | null>,
): FormPorts {
  let replies: Replies = [];
  return {
    "ui.formReplies": () => replies,
    "ui.form": async (form, { signal }) => {
      replies = form.questions.map(() => null);
      return (await show(form, replies, signal)) ?? false;
    },
  };
}
