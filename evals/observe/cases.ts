// The cases in evals/cases.
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { CHECKOUT } from "../../scripts/harness/sandbox.ts";
import { say, TaskError } from "../../scripts/shell.mjs";

const casePath = (...parts: string[]): string => join(CHECKOUT, "evals/cases", ...parts);
export const readCase = (...parts: string[]): string => readFileSync(casePath(...parts), "utf8");

/** Each text below a folder, by its path from there. */
export function filesOf(...parts: string[]): Record<string, string> {
  const folder = casePath(...parts);
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((file) => join(file.parentPath, file.name)).sort();
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, "utf8")]));
}

export function folderIds(evaluator: string): string[] {
  const folders = readdirSync(casePath(evaluator), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return folders.map((folder) => folder.name).sort();
}

export function chosen(ids: string[], only: string[] | undefined): string[] {
  const unknown = only?.find((id) => !ids.includes(id));
  if (unknown) throw new TaskError(`There is no case "${unknown}". The cases: ${ids.join(", ")}.`);
  return only?.length ? ids.filter((id) => only.includes(id)) : ids;
}

/** One at a time, so that no trial slows another. */
export async function inTurn<Trial>(
  trials: Trial[],
  label: (trial: Trial) => string,
  observe: (trial: Trial) => Promise<object>,
): Promise<object[]> {
  const observed: object[] = [];
  for (const trial of trials) {
    say(`${observed.length + 1} of ${trials.length}: ${label(trial)}`);
    observed.push(await observe(trial));
  }
  return observed;
}
