// The change of one file, as the user sees it before it is written.
import { structuredPatch } from "diff";
import { toText } from "../storage.ts";

/** A side without bytes is a file that is not there. */
export interface Change {
  path: string;
  before: Uint8Array | undefined;
  after: Uint8Array | undefined;
}

/** The search for the shortest diff takes quadratic time, so beyond this all lines are shown as replaced. */
const MOST_EDITS = 2000;

/** Spells out what would not be seen, or would reorder the line. */
export const visible = (line: string): string =>
  line.replace(/(?!\t)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (it) => `\\u{${it.codePointAt(0)?.toString(16)}}`);

function textOf(bytes: Uint8Array | undefined): string | undefined {
  if (!bytes) return "";
  return bytes.includes(0) ? undefined : toText(bytes);
}

const linesOf = (text: string) => (text ? text.replace(/\n$/, "").split("\n") : []);

function hunksOf(before: string, after: string) {
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MOST_EDITS });
  if (patch) return patch.hunks;
  const [old, now] = [linesOf(before), linesOf(after)];
  const lines = [...old.map((line) => `-${line}`), ...now.map((line) => `+${line}`)];
  return [{ oldStart: 1, oldLines: old.length, newStart: 1, newLines: now.length, lines }];
}

/** In git's format. Nothing for a file that is not text. */
export function diffOf({ path, before, after }: Change): string | undefined {
  const [old, now] = [textOf(before), textOf(after)];
  if (old === undefined || now === undefined) return undefined;
  // Windows's line ends are spelt out only where they are what changes.
  const hidesReturns = !old || !now || old.includes("\r\n") === now.includes("\r\n");
  const range = (start: number, count: number) => `${count === 0 ? start - 1 : start},${count}`;
  const lines = [
    `diff --git a/${path} b/${path}`,
    `--- ${before ? `a/${path}` : "/dev/null"}`,
    `+++ ${after ? `b/${path}` : "/dev/null"}`,
    ...hunksOf(old, now).flatMap((hunk) => [
      `@@ -${range(hunk.oldStart, hunk.oldLines)} +${range(hunk.newStart, hunk.newLines)} @@`,
      ...hunk.lines.map((line) => (hidesReturns ? line.replace(/\r$/, "") : line)),
    ]),
  ];
  return lines.map((line) => `${visible(line)}\n`).join("");
}
