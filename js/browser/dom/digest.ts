// Draws the items of a conversation: cards, and the core's digest of a call, a result or a message.
import type { Digested, DigestLine, DigestSection } from "../../core/protocol.ts";
import type { PageCard } from "../ui.ts";
import { el } from "./element.ts";
import { GraphStrip } from "./graph.ts";
import { drawMark } from "./marks.ts";
import { drawPassage } from "./passage.ts";

export function drawLine({ mark, label, text, figures, wraps, isNested }: DigestLine): HTMLElement {
  const words = el("span", { class: wraps ? undefined : "ch-cut" }, label && el("b", {}, `${label} `), text);
  return el(
    "div",
    { class: isNested ? "ch-line ch-nested" : "ch-line" },
    mark !== "plain" && drawMark(mark),
    words,
    figures && el("span", { class: "ch-figures" }, figures),
  );
}

/** Draws what the core's `digest` call gives. Its longer sections open on a click. */
export function drawDigest({ heading, lines, gist, sections, graph }: Digested): HTMLElement {
  const isOpen = ({ collapsedRows, text }: DigestSection) => text.split("\n").length <= (collapsedRows ?? Infinity);
  const draw = ({ heading, format, text }: DigestSection) => drawPassage(heading, format, text);
  const closed = sections.filter((section) => !isOpen(section));
  return el(
    "div",
    { class: "ch-digest" },
    [...(heading ? [heading] : []), ...lines, ...gist].map(drawLine),
    graph && new GraphStrip().update(graph).element,
    sections.filter(isOpen).map(draw),
    closed.length > 0 && disclosure(() => closed.map(draw)),
  );
}

export function drawCard({ text, more, diff, markdown, digest }: PageCard): HTMLElement {
  if (digest) return drawDigest(digest);
  const words = (words: string) => (markdown ? drawPassage("", "markdown", words) : el("p", {}, words));
  return el(
    "div",
    { class: "ch-screen" },
    text && words(text),
    diff && drawPassage("", "diff", diff),
    more && disclosure(() => [words(more)]),
  );
}

/** Its content is drawn when it is first opened, since most never are. */
function disclosure(draw: () => HTMLElement[]): HTMLElement {
  const details = el("details", {}, el("summary", {}, "Details"));
  details.addEventListener("toggle", () => details.append(...draw()), { once: true });
  return details;
}
