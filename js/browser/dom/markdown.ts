// Markdown as elements, built from tokens. HTML stays text, nothing is fetched, and a link shows its address.
import type { MarkedToken, Token, Tokens } from "marked";
import { type Child, el } from "./element.ts";
import { markdownTokens } from "./markdown-tokens.ts";

export function drawMarkdown(text: string): HTMLElement {
  const tokens = markdownTokens(text);
  return el("div", { class: "ch-markdown" }, tokens ? drawAll(tokens) : el("p", {}, text));
}

const drawAll = (tokens: Token[]): Child[] => tokens.flatMap((token) => draw(token as MarkedToken));

function draw(token: MarkedToken): Child | Child[] {
  switch (token.type) {
    case "paragraph":
      return el("p", {}, drawAll(token.tokens));
    case "heading":
      return el("h4", {}, drawAll(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return el(token.type, {}, drawAll(token.tokens));
    case "list":
      return token.ordered
        ? el("ol", { start: token.start }, drawAll(token.items))
        : el("ul", {}, drawAll(token.items));
    case "list_item":
      return el("li", {}, drawAll(token.tokens));
    case "table":
      return el(
        "table",
        {},
        drawRow("th", token.header),
        token.rows.map((cells) => drawRow("td", cells)),
      );
    case "code":
      return el("pre", {}, token.text);
    case "codespan":
      return el("code", {}, token.text);
    case "link":
    case "image":
      return drawLink(token);
    case "hr":
    case "br":
      return el(token.type);
    case "text":
      return token.tokens ? drawAll(token.tokens) : token.raw;
    case "escape":
      return token.text;
    case "def":
      return el("p", { class: "ch-muted" }, token.raw.trim());
    case "checkbox":
    case "html":
      return token.raw;
    case "space":
      return undefined;
  }
}

function drawRow(tag: "th" | "td", cells: Tokens.TableCell[]): HTMLElement {
  return el(
    "tr",
    {},
    cells.map((cell) => el(tag, {}, drawAll(cell.tokens))),
  );
}

/** A bare address is shown as it was written. */
function drawLink({ raw, tokens, href }: Tokens.Link | Tokens.Image): Child | Child[] {
  if (!/^!?\[/.test(raw)) return raw;
  return [...drawAll(tokens), el("span", { class: "ch-muted" }, ` (${href})`)];
}
