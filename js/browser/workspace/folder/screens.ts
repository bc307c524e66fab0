// What the user is asked and told about their folder.
import type { Mark, Part, Screen } from "../../../core/protocol.ts";
import { type Change, diffOf, visible } from "./diff.ts";

interface NotedFile {
  path: string;
  note: string;
}

export interface Outcome {
  done: NotedFile[];
  refused: NotedFile[];
}

export interface Question<Choice extends string> {
  screen: Screen;
  choices: Choice[];
}

/** Gives nothing if the user dismisses the question. */
export type Ask = <Choice extends string>(question: Question<Choice>) => Promise<Choice | undefined>;

/** Of files that have been dealt with. A question lists them all. */
const MOST_REPORTED = 30;

const count = ({ length }: unknown[], noun = "change") => `${length} ${noun}${length === 1 ? "" : "s"}`;

function list(heading: string, mark: Mark, files: NotedFile[], most = Infinity): Part[] {
  const labels = files.slice(0, most).map(({ path, note }) => visible(note ? `${path}: ${note}` : path));
  if (files.length > most) labels.push(`and ${files.length - most} more`);
  return files.length > 0
    ? [{ type: "list", heading, items: labels.map((label) => ({ mark, label, details: [] })) }]
    : [];
}

function changeParts(changes: Change[]): Part[] {
  const diffs = changes.map(diffOf);
  const files = changes.map(({ path, before, after }, at) => {
    const kind = !after ? "deleted" : before ? "changed" : "new";
    return { path, note: diffs[at] ? kind : `${kind}, not text, ${(after ?? before)?.length} bytes` };
  });
  const text = diffs.join("");
  const diff: Part[] = text ? [{ type: "passage", format: "diff", passage: { heading: "", text } }] : [];
  return [...list("", "plain", files), ...diff];
}

export function writeQuestion(name: string, changes: Change[], refused: NotedFile[]) {
  const parts = [...list("Will not be written", "attention", refused), ...changeParts(changes)];
  const screen: Screen = { title: `Write ${count(changes)} to ${visible(name)}?`, tone: "info", parts };
  const oneByOne = changes.length > 1 ? ["Choose file by file" as const] : [];
  return { screen, choices: ["Write" as const, ...oneByOne, "Cancel" as const] };
}

export function oneFileQuestion(change: Change, at: number, all: number): Question<"Write" | "Skip"> {
  const title = `Write this change? ${at + 1} of ${all}`;
  return { screen: { title, tone: "info", parts: changeParts([change]) }, choices: ["Write", "Skip"] };
}

export function keepBothQuestion(paths: string[]): Question<"Keep both" | "Leave them"> {
  const text =
    "If you keep both, the project gets the folder's version, and the version from here goes beside it, " +
    "with .browser in its name. The folder is not changed.";
  const files = paths.map((path) => ({ path, note: "" }));
  const parts: Part[] = [...list("", "attention", files), { type: "text", text }];
  const title = `${count(paths, "file")} changed both here and in the folder`;
  return { screen: { title, tone: "warning", parts }, choices: ["Keep both", "Leave them"] };
}

function report(title: string, refusal: string, { done, refused }: Outcome): Screen {
  const parts = [...list("", "done", done, MOST_REPORTED), ...list(refusal, "attention", refused)];
  return { title: visible(title), tone: refused.length > 0 ? "warning" : "info", parts };
}

export function writtenScreen(name: string, outcome: Outcome): Screen {
  const { done, refused } = outcome;
  const nothing = refused.length > 0 ? `Nothing was written to ${name}` : `${name} has all changes from here`;
  return report(done.length > 0 ? `Wrote ${count(done)} to ${name}` : nothing, "Not written", outcome);
}

export function readScreen(name: string, outcome: Outcome): Screen {
  const { done, refused } = outcome;
  const nothing = refused.length > 0 ? `Nothing was read from ${name}` : `Nothing has changed in ${name}`;
  return report(done.length > 0 ? `Read ${count(done)} from ${name}` : nothing, "Not read", outcome);
}

/** The first reading, where each file would be listed as new. */
export function openedScreen(name: string, { done, refused }: Outcome, leftOut: string[]): Screen {
  const moved = done.filter(({ note }) => note !== "new");
  const screen = report(`Opened ${name}`, "Not read", { done: moved, refused });
  const lines = ["Agents work on a copy. Nothing is written to the folder until you have approved the diff."];
  if (leftOut.length > 0) lines.push(visible(`Left out: ${leftOut.join(", ")}.`));
  return { ...screen, parts: [{ type: "text", text: lines.join("\n") }, ...screen.parts] };
}

/** For a user interface that draws no screens. */
export function plainText({ title, parts }: Screen): string {
  const texts = parts.flatMap((part) => {
    if (part.type === "list") return [part.heading, ...part.items.map(({ label }) => `- ${label}`)];
    return part.type === "passage" ? part.passage.text : part.type === "text" ? part.text : [];
  });
  return [title, ...texts].filter(Boolean).join("\n");
}
