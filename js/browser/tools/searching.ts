// The tools `find` and `grep`.
import type { FileSearch, FoundFile } from "../../core/protocol.ts";
import { fromArgument, resolve } from "../workspace/paths.ts";
import { utf16Of } from "../workspace/storage.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { linesOf } from "./lines.ts";
import type { Matcher, OpenMatcher } from "./matching.ts";
import { flag, listing, number, text, tool } from "./tool.ts";

const MAX_LINE_CHARACTERS = 500;
const MAX_SEARCHED_BYTES = 16 << 20;
const MOST_NAMED = 10;
const READS_AT_ONCE = 32;
const GLOB = "A glob such as 'src/**/*.ts'. One without '/' matches names at any depth";

/** A backslash is an escape, but nobody escapes a letter, and hardly a name has a star: `src\*.ts` is a path. */
const typedGlob = (glob: string) => glob.replace(/\\(?=[\p{L}\p{N}_*])/gu, "/");

/** The core's call `findFiles`, which knows globs and .gitignore. */
export type FindFiles = (search: FileSearch, signal?: AbortSignal) => Promise<FoundFile[]>;

export const findTool = (workspace: Workspace, findFiles: FindFiles) =>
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
      const entry = await workspace.reading((storage) => storage.stat(start));
      if (entry?.kind !== "folder") throw new Error(`There is no folder ${path}.`);
      // One extra is asked for, to tell whether the result is cut.
      const most = Math.min(Math.max(1, Math.floor(limit)) + 1, 2 ** 31);
      const found = await findFiles({ start, glob: typedGlob(pattern), inverts: false, most }, signal);
      signal?.throwIfAborted();
      const paths = found.map((it) => (it.isFolder ? `${it.path}/` : it.path));
      return listing(paths, limit, "No files found matching pattern");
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

export const grepTool = (workspace: Workspace, findFiles: FindFiles, openMatcher: OpenMatcher) =>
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
      return grep(workspace, findFiles, search, matcher, signal).finally(() => matcher.close());
    },
  });

async function grep(
  workspace: Workspace,
  findFiles: FindFiles,
  search: Search,
  matcher: Matcher,
  signal?: AbortSignal,
): Promise<string> {
  const start = fromArgument(search.path);
  const entry = await workspace.reading((storage) => storage.stat(start));
  if (!entry) throw new Error(`There is no file or folder ${search.path}.`);
  const context = Math.max(0, Math.floor(search.context ?? 0));
  const output: string[][] = [];
  let left = Math.max(1, Math.floor(search.limit ?? 100));
  const glob = search.glob ? typedGlob(search.glob.replace(/^!/, "")) : null;
  const found = await findFiles({ start, glob, inverts: search.glob?.startsWith("!") ?? false, most: null }, signal);
  signal?.throwIfAborted();
  const names = found.filter((it) => !it.isFolder && it.size <= MAX_SEARCHED_BYTES).map((it) => it.path);
  const pathOf = (name: string) => (entry.kind === "file" ? start : resolve(start, name));
  const unread: string[] = [];
  for await (const [name, bytes] of readAhead(workspace, names, pathOf)) {
    // These are not decoded, since the core would not know a secret in one to mask it.
    if (bytes && utf16Of(bytes)) unread.push(name);
    if (!bytes?.length || utf16Of(bytes) || bytes.includes(0)) continue;
    const content = new TextDecoder().decode(bytes);
    // One extra is asked for, to tell whether the result is cut.
    const matches = await matcher.match(name, content, left + 1);
    if (matches.length > 0) output.push(shown(name, linesOf(content), matches.slice(0, left), context));
    left -= matches.length;
    if (left < 0) break;
  }
  const result = listing(output.flat(), Infinity, "No matches found", left < 0);
  if (unread.length === 0) return result;
  const others = unread.length > MOST_NAMED ? ` and ${unread.length - MOST_NAMED} more` : "";
  return `${result}\n\n[Not searched, because they are UTF-16: ${unread.slice(0, MOST_NAMED).join(", ")}${others}.]`;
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

/** The files with their content. Most of a read is waiting, so several go at once. */
async function* readAhead({ reading }: Workspace, names: string[], pathOf: (name: string) => string) {
  for (let at = 0; at < names.length; at += READS_AT_ONCE) {
    const batch = names.slice(at, at + READS_AT_ONCE);
    yield* await reading((storage) =>
      Promise.all(batch.map(async (name) => [name, await storage.read(pathOf(name))] as const)),
    );
  }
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
