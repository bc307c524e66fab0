// Draws a unified diff, which the style sheet puts side by side where there is room.
import { el } from "./element.ts";

/** The browser lays out only the pieces that are in sight. */
const PIECE_LINES = 200;

type Kind = "file" | "note" | "same" | "removed" | "added";

interface Line {
  kind: Kind;
  text: string;
  /** Whether it is removed or added in a hunk that has both an old and a new side. */
  isPaired: boolean;
}

export function drawDiff(text: string): HTMLElement {
  let piece = el("div");
  let linesInPiece = 0;
  const diff = el("div", { class: "ch-diff" }, piece);
  for (const group of grouped(read(text))) {
    if (linesInPiece >= PIECE_LINES) {
      piece = diff.appendChild(el("div", { class: "ch-piece" }));
      linesInPiece = 0;
    }
    piece.append(drawGroup(group));
    linesInPiece += group.length;
  }
  return diff;
}

function drawGroup(lines: [Line, ...Line[]]): HTMLElement {
  const draw = ({ kind, text }: Line) => el("div", { class: `ch-diff-${kind}` }, text || " ");
  const [first] = lines;
  if (!first.isPaired && first.kind !== "same") return draw(first);
  const copy = first.kind === "same" && el("div", { class: "ch-diff-copy", "aria-hidden": true }, first.text);
  return el("div", { class: "ch-sides" }, lines.map(draw), copy);
}

/** Lines that replace each other form one group. Every other line is alone. */
function grouped(lines: Line[]): [Line, ...Line[]][] {
  const groups: [Line, ...Line[]][] = [];
  for (const line of lines) {
    const last = groups.at(-1);
    if (line.isPaired && last?.[0].isPaired) last.push(line);
    else groups.push([line]);
  }
  return groups;
}

function read(diff: string): Line[] {
  let isInHunk = false;
  let hasSides = false;
  let kind: Kind = "note";
  return diff
    .replace(/\n$/, "")
    .split("\n")
    .map((text) => {
      if (text.startsWith("diff ")) isInHunk = false;
      if (text.startsWith("@@")) {
        isInHunk = true;
        hasSides = !/^@@ (-0,0 |\S+ \+0,0 )/.test(text);
      }
      // That a file ends without a newline is said of the line before.
      if (!text.startsWith("\\")) kind = kindOf(text, isInHunk);
      return { kind, text, isPaired: isInHunk && hasSides && (kind === "removed" || kind === "added") };
    });
}

function kindOf(line: string, isInHunk: boolean): Kind {
  if (line.startsWith("diff ")) return "file";
  if (!isInHunk && /^(---|\+\+\+) /.test(line)) return "note";
  if (line.startsWith("+")) return "added";
  if (line.startsWith("-")) return "removed";
  return isInHunk && /^( |$)/.test(line) ? "same" : "note";
}
