// The files and folders below a folder, without those that git would ignore.
import { below, partsOf, resolve } from "../workspace/paths.ts";
import type { FileEntry } from "../workspace/storage.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type IgnoreFile, ignoreFile } from "./ignore.ts";

const READS_AT_ONCE = 32;

export interface Found extends FileEntry {
  path: string;
}

/** The innermost folder's file comes first, since its rules win. */
type Ignores = { folder: string; file: IgnoreFile }[];

/** The lock is taken anew for each folder, so that a long search does not block a journal's writes. */
export async function* walk({ reading }: Workspace, start: string, signal?: AbortSignal): AsyncGenerator<Found> {
  async function withOwn(folder: string, outer: Ignores): Promise<Ignores> {
    const bytes = await reading((storage) => storage.read(resolve(folder, ".gitignore")));
    return bytes ? [{ folder, file: ignoreFile(new TextDecoder().decode(bytes)) }, ...outer] : outer;
  }

  async function* descend(folder: string, outer: Ignores): AsyncGenerator<Found> {
    const entries = await reading((storage) => storage.list(folder));
    const ignores = entries.some((entry) => entry.name === ".gitignore") ? await withOwn(folder, outer) : outer;
    for (const entry of entries.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
      signal?.throwIfAborted();
      const path = resolve(folder, entry.name);
      const isFolder = entry.kind === "folder";
      const verdicts = ignores.map((it) => it.file(below(it.folder, path) ?? "", isFolder));
      if (entry.name === ".git" || verdicts.find((verdict) => verdict !== undefined)) continue;
      yield { ...entry, path };
      if (isFolder) yield* descend(path, ignores);
    }
  }

  let folder = "/";
  let ignores: Ignores = [];
  for (const name of partsOf(start).slice(0, -1)) {
    folder = resolve(folder, name);
    ignores = await withOwn(folder, ignores);
  }
  yield* descend(start, ignores);
}

/** The wanted files with their content. Most of a read is waiting, so several go at once. */
export async function* readAhead(
  { reading }: Workspace,
  files: AsyncIterable<Found> | Found[],
  isWanted: (file: Found) => boolean,
): AsyncGenerator<readonly [Found, Uint8Array | undefined]> {
  const batch: Found[] = [];
  const read = () =>
    reading((storage) => Promise.all(batch.splice(0).map(async (it) => [it, await storage.read(it.path)] as const)));
  for await (const file of files) if (isWanted(file) && batch.push(file) === READS_AT_ONCE) yield* await read();
  yield* await read();
}
