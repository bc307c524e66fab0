// A project's files: taking them from a folder, listing them, and replacing them.
import type { Files } from "../js/browser/index.ts";
import {
  LARGEST_FILE,
  LEFT_OUT,
  MOST_FILES,
  STATE,
  TOO_LARGE,
  TOO_MANY,
} from "../js/browser/workspace/folder/limits.ts";
import { messageOf } from "../js/core/types.ts";

/** Each project has a workspace of its own, and so its own runs and memory. */
export interface Project {
  name: string;
  workspace: string;
}

export interface Source {
  files: [path: string, content: Blob][];
  /** The large files and the whole folders that are not among them, as the user is told. */
  leftOut: string[];
}

export type Progress = (done: number, all: number) => void;

export function readFolder(picked: File[]): { name: string; source: Source } {
  const files: Source["files"] = [];
  const leftOut = new Set<string>();
  for (const file of picked) {
    const parts = file.webkitRelativePath.split("/").slice(1);
    const depth = parts.findIndex((part) => LEFT_OUT.includes(part)) + 1;
    if (depth > 0) leftOut.add(parts.slice(0, depth).join("/") + (depth < parts.length ? "/" : ""));
    else if (file.size > LARGEST_FILE) leftOut.add(`${parts.join("/")} (${TOO_LARGE})`);
    else files.push([parts.join("/"), file]);
  }
  if (files.length === 0) throw new Error(`The folder has no file under 2 MB outside ${LEFT_OUT.join(", ")}.`);
  if (files.length > MOST_FILES) throw new Error(TOO_MANY);
  const name = picked[0]?.webkitRelativePath.split("/")[0] ?? "project";
  return { name, source: { files, leftOut: [...leftOut].sort() } };
}

export async function listPaths(files: Files, folder = ""): Promise<string[]> {
  const entries = (await files.list(folder)).filter(({ name }) => name !== STATE);
  const below = entries.map(({ name, kind }) => {
    const path = folder ? `${folder}/${name}` : name;
    return kind === "folder" ? listPaths(files, path) : [path];
  });
  return (await Promise.all(below)).flat().sort();
}

/** Returns the files that could not be written, each with the cause. */
export async function replaceFiles(
  files: Files,
  contents: (readonly [path: string, bytes: Uint8Array])[],
  onProgress: Progress,
): Promise<string[]> {
  const unwritten: string[] = [];
  onProgress(0, contents.length);
  for (const { name } of await files.list("")) if (name !== STATE) await files.remove(name);
  for (const [at, [path, bytes]] of contents.entries()) {
    await files.write(path, bytes).catch((error) => unwritten.push(`${path} (${messageOf(error)})`));
    onProgress(at + 1, contents.length);
  }
  return unwritten;
}
