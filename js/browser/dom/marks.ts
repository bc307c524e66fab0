// Each state has a symbol and a name as well as a colour.

import type { Mark, Tone } from "../../core/protocol.ts";
import { SYMBOLS } from "../../core/screens.ts";
import { el } from "./element.ts";

export function drawMark(mark: Mark, name?: string): HTMLElement {
  if (mark === "plain") return el("span", { class: "ch-mark ch-plain" });
  const label = name ?? (mark === "attention" ? "needs you" : mark);
  return el("span", { class: `ch-mark ch-${mark}`, role: "img", "aria-label": label }, SYMBOLS[mark]);
}

export function drawTone(tone: Tone): HTMLElement | undefined {
  return tone === "info" ? undefined : drawMark(tone === "error" ? "failed" : "attention", tone);
}
