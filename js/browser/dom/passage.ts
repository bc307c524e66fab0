// A longer text in one of the core's formats.
import type { Format } from "../../core/protocol.ts";
import { drawDiff } from "./diff.ts";
import { el } from "./element.ts";
import { drawMarkdown } from "./markdown.ts";

export function drawPassage(heading: string, format: Format, text: string): HTMLElement {
  return el("section", {}, heading && el("h4", { class: "ch-heading" }, heading), drawText(format, text));
}

function drawText(format: Format, text: string): HTMLElement {
  if (format === "markdown") return drawMarkdown(text);
  return format === "diff" ? drawDiff(text) : el("pre", {}, text);
}
