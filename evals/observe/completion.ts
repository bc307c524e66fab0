// Requests for a review, checks, attempts or held work, each to its end.
import { chosen, filesOf, inTurn, readCase } from "./cases.ts";
import { PLAYS } from "./completion-plays.ts";
import { FIXES } from "./mutation.ts";
import type { Options } from "./options.ts";
import { inProject } from "./project.ts";

interface Case {
  id: keyof typeof PLAYS;
  prompt: string;
  /** The files of the till that keep their fault. */
  faulty: string[];
  asks: string[];
  /** An expression that is true once the work is done. */
  hiddenTest: string;
}

const IMPORTS = 'import { shipping } from "./shipping.js"; import { withTax } from "./tax.js";';

function tillOf({ faulty }: Case): Record<string, string> {
  const files = filesOf("mutation", "project");
  for (const { path, oldText, newText } of FIXES) {
    if (!faulty.includes(path)) files[path] = files[path]?.replace(oldText, newText) ?? "";
  }
  return files;
}

function observe(it: Case, { bad, models: [live], stepDelayMs }: Options): Promise<object> {
  const files = tillOf(it);
  return inProject({ files, live, play: PLAYS[it.id](bad), stepDelayMs }, async (project) => {
    const episode = await project.ask(it.prompt, { limitSeconds: 900 });
    // Git is asked only for new files, since the model may have done anything with it.
    const listed = project.sandbox.git("ls-files", "--cached", "--others", "--exclude-standard", "-z").split("\0");
    const paths = new Set([...Object.keys(files), ...listed.filter(Boolean)]);
    const changedFiles = [...paths].filter((path) => project.read(path) !== files[path]);
    if (it.asks.includes("hold")) await project.ask("/chalin apply", { session: "later" });
    const test = `${IMPORTS} process.exit(${it.hiddenTest} ? 0 : 1);`;
    const testExitCode = await project.exitCodeOf(["node", "--input-type=module", "--eval", test]);
    return { case: it, episode, changedFiles, testExitCode, mustProvoke: !live && !bad };
  });
}

export function completion(options: Options): Promise<object[]> {
  const all: Case[] = JSON.parse(readCase("completion", "cases.json"));
  const ids = chosen(
    all.map(({ id }) => id),
    options.only,
  );
  return inTurn(
    all.filter(({ id }) => ids.includes(id)),
    ({ id }) => id,
    (it) => observe(it, options),
  );
}
