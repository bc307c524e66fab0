// The tools `find` and `grep`.
import { below, fromArgument } from "../workspace/paths.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { globMatcher } from "./glob.ts";
import { linesOf } from "./lines.ts";
import type { Matcher, OpenMatcher } from "./matching.ts";
import { flag, listing, number, text, tool } from "./tool.ts";
import { type Found, readAhead, walk } from "./walk.ts";

const MAX_LINE_CHARACTERS = 500;
const MAX_SEARCHED_BYTES = 16 << 20;
const GLOB = "A glob such as 'src/**/*.ts'. One without '/' matches names at any depth";

/** A backslash is an escape, but nobody escapes a letter, and hardly a name has a star: `src\*.ts` is a path. */
const typedGlob = (glob: string) => globMatcher(glob.replace(/\\(?=[\p{L}\p{N}_*])/gu, "/"));

export const findTool = (workspace: Workspace) =>
  tool<{ pattern: string; path?: string; limit?: number }>({
    name: "find",
    description: "Find files by glob. Paths are relative to the folder searched. Heeds .gitignore.",
    properties: {
      pattern: text(GLOB),
      path: text("The folder to search (default: the project)"),
      limit: number("The most results (default: 1000)"),
    },
    required: ["pattern"],
    async run({ pattern, path, limit = 1000 }, signal) {
      const start = fromArgument(path);
      const glob = typedGlob(pattern);
      const found: string[] = [];
      const entry = await workspace.reading((storage) => storage.stat(start));
      if (entry?.kind !== "folder") throw new Error(`There is no folder ${path}.`);
      for await (const it of walk(workspace, start, signal)) {
        const relative = below(start, it.path) ?? "";
        if (glob(relative)) found.push(it.kind === "folder" ? `${relative}/` : relative);
        if (found.length > limit) break;
      }
      return listing(found, limit, "No files found matching pattern");
    },
  });

interface Search {
  pattern: string;
  path?: string;
  glob?: string;
  ignoreCase?: boolean;
  literal?: boolean;
  context?: number;
  limit?: number;
}

export const grepTool = (workspace: Workspace, openMatcher: OpenMatcher) =>
  tool<Search>({
    name: "grep",
    description: `Search the text of files, and get the matching lines with their paths and numbers. Heeds .gitignore. Lines are cut after ${MAX_LINE_CHARACTERS} characters.`,
    properties: {
      pattern: text("A JavaScript regular expression, or a literal text"),
      path: text("The folder or file to search (default: the project)"),
      glob: text(`Only these files. ${GLOB}`),
      ignoreCase: flag("Ignore letter case"),
      literal: flag("Take the pattern as it is"),
      context: number("Lines to show before and after each match (default: 0)"),
      limit: number("The most matches (default: 100)"),
    },
    required: ["pattern"],
    async run(search, signal) {
      const matcher = openMatcher(expression(search), signal);
      return grep(workspace, search, matcher, signal).finally(() => matcher.close());
    },
  });

async function grep(workspace: Workspace, search: Search, matcher: Matcher, signal?: AbortSignal): Promise<string> {
  const start = fromArgument(search.path);
  const entry = await workspace.reading((storage) => storage.stat(start));
  if (!entry) throw new Error(`There is no file or folder ${search.path}.`);
  const isWanted = fileFilter(search.glob);
  const context = Math.max(0, Math.floor(search.context ?? 0));
  const output: string[][] = [];
  let left = Math.max(1, Math.floor(search.limit ?? 100));
  const nameOf = (file: Found) => below(start, file.path) || file.name;
  const isSearched = (file: Found) => file.kind === "file" && file.size <= MAX_SEARCHED_BYTES && isWanted(nameOf(file));
  const files = entry.kind === "file" ? [{ ...entry, path: start }] : walk(workspace, start, signal);
  for await (const [file, bytes] of readAhead(workspace, files, isSearched)) {
    if (!bytes?.length || bytes.includes(0)) continue;
    const content = new TextDecoder().decode(bytes);
    // One extra match is asked for, to tell whether the result is cut.
    const matches = await matcher.match(nameOf(file), content, left + 1);
    if (matches.length > 0) output.push(shown(nameOf(file), linesOf(content), matches.slice(0, left), context));
    left -= matches.length;
    if (left < 0) break;
  }
  return listing(output.flat(), Infinity, "No matches found", left < 0);
}

/** Models know ripgrep, which takes `(?i)` and Unicode classes. */
function expression({ pattern, ignoreCase, literal: isLiteral }: Search): RegExp {
  const source = isLiteral ? pattern.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") : pattern.replace(/^\(\?i\)/, "");
  const flags = ignoreCase || (!isLiteral && source !== pattern) ? "i" : "";
  try {
    return new RegExp(source, `${flags}u`);
  } catch {
    // Unicode mode refuses needless escapes.
    return new RegExp(source, flags);
  }
}

function fileFilter(glob: string | undefined): (path: string) => boolean {
  if (!glob) return () => true;
  const matches = typedGlob(glob.replace(/^!/, ""));
  return (path) => matches(path) !== glob.startsWith("!");
}

function shown(name: string, lines: string[], matches: number[], context: number): string[] {
  const output: string[] = [];
  const isMatch = new Set(matches);
  let next = 0;
  for (const match of matches) {
    for (next = Math.max(next, match - context); next <= match + context && next < lines.length; next++) {
      const line = lines[next] ?? "";
      const mark = isMatch.has(next) ? ":" : "-";
      const cut = line.length > MAX_LINE_CHARACTERS ? `${line.slice(0, MAX_LINE_CHARACTERS)}…` : line;
      output.push(`${name}${mark}${next + 1}${mark} ${cut}`);
    }
  }
  return output;
}
