// The synchronous file operations behind SQLite's file system, for one instance of the module.
import * as fs from "node:fs";
import { dirname } from "node:path";
import type { Pages } from "../core/types.ts";
import { isSharedLock } from "./database.ts";

const { O_CREAT, O_NOFOLLOW = 0, O_RDONLY, O_RDWR } = fs.constants;

export function openPages(): Pages {
  const files = new Map<number, { path: string; isNew: boolean }>();
  const close = (file: number) => {
    files.delete(file);
    fs.closeSync(file);
  };
  return {
    open(path, create) {
      const isNew = create && !fs.existsSync(path);
      // A store that cannot be written to can still be searched.
      const access = isNew || isWritable(path) ? O_RDWR : O_RDONLY;
      const file = fs.openSync(path, access | O_NOFOLLOW | (create ? O_CREAT : 0));
      files.set(file, { path, isNew });
      return file;
    },
    close,
    closeAll: () => [...files.keys()].forEach(close),
    read: (file, into, offset) => fs.readSync(file, into, 0, into.length, offset),
    write(file, bytes, offset) {
      for (let done = 0; done < bytes.length; )
        done += fs.writeSync(file, bytes, done, bytes.length - done, offset + done);
    },
    truncate: (file, size) => fs.ftruncateSync(file, size),
    sync(file) {
      fs.fdatasyncSync(file);
      // A journal is of no use after a power cut unless its name is on disk too.
      const known = files.get(file);
      if (known?.isNew) syncFolderOf(known.path);
      if (known) known.isNew = false;
    },
    size: (file) => fs.fstatSync(file).size,
    isShared: (file) => isSharedLock(files.get(file)?.path ?? ""),
    exists: (path) => fs.existsSync(path),
    remove(path, syncFolder) {
      fs.unlinkSync(path);
      if (syncFolder) syncFolderOf(path);
    },
  };
}

function isWritable(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

function syncFolderOf(path: string): void {
  if (process.platform === "win32") return;
  const folder = fs.openSync(dirname(path), O_RDONLY);
  try {
    fs.fsyncSync(folder);
  } finally {
    fs.closeSync(folder);
  }
}
