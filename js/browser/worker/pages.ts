// The synchronous file operations behind SQLite's file system, for one instance of the module.
// The host closes a file after each lock while SQLite keeps its number, so each number maps to a path.
import type { Pages } from "../../core/types.ts";
import type { Databases } from "./databases.ts";
import type { OpenFile } from "./disks.ts";

export function openPages(databases: Databases): Pages {
  const paths = new Map<number, string>();
  let lastFile = 0;
  function named(path: string | undefined): OpenFile {
    const file = databases.file(path ?? "");
    if (!file) throw new Error(`${path} is used without its lock`);
    return file;
  }
  const numbered = (file: number) => named(paths.get(file));
  return {
    open(path, create) {
      if (create) databases.create(path);
      named(path);
      paths.set(++lastFile, path);
      return lastFile;
    },
    close: (file) => void paths.delete(file),
    closeAll: () => paths.clear(),
    read: (file, into, at) => numbered(file).read(into, { at }),
    write(file, bytes, at) {
      if (numbered(file).write(bytes, { at }) !== bytes.length) throw new Error("the storage is full");
    },
    truncate: (file, size) => numbered(file).truncate(size),
    sync: (file) => numbered(file).flush(),
    size: (file) => numbered(file).getSize(),
    isShared: () => false,
    // Files cannot be removed synchronously, so an empty one counts as none.
    exists: (path) => (databases.file(path)?.getSize() ?? 0) > 0,
    remove(path) {
      named(path).truncate(0);
      named(path).flush();
    },
  };
}
