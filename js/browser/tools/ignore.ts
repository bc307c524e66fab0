// The rules of one .gitignore.
import { globMatcher } from "./glob.ts";

/** Whether a path below the file's folder is ignored, or nothing if no line speaks of it. */
export type IgnoreFile = (path: string, isFolder: boolean) => boolean | undefined;

export function ignoreFile(text: string): IgnoreFile {
  const lines = text.split("\n").map((line) => line.trimEnd());
  const rules = lines.flatMap((line) => {
    if (!line || line.startsWith("#")) return [];
    try {
      const matches = globMatcher(line.replace(/^!|\/$/g, "").replaceAll("{", "\\{"));
      return { matches, ignores: !line.startsWith("!"), isForFolders: line.endsWith("/") };
    } catch {
      // As in git, a line that is no pattern matches nothing.
      return [];
    }
  });
  return (path, isFolder) => rules.findLast((it) => (isFolder || !it.isForFolders) && it.matches(path))?.ignores;
}
