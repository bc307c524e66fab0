// Locks on a SQLite file. All queries run in the module; the runtime's own SQLite only lends its
// kernel lock, which is the one that database viewers heed. Without it, a mere SELECT from such a
// program would roll back a live journal. A writer also takes a lock folder, because POSIX drops a
// kernel lock whenever this process closes any descriptor of the file.
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import type { DatabaseFile, Holder } from "../core/protocol.ts";
import type { PortGroup } from "../core/types.ts";
import { hold, type Release, takeLock } from "./lock.ts";

interface Native {
  exec(sql: string): unknown;
  close(): void;
}

const SQLITE_BUSY = 5;
const SQLITE_CORRUPT = 11;
const SQLITE_NOTADB = 26;

const lenders = new Map<string, { identity: string; native: Native }>();
const held = new Map<string, "shared" | "exclusive">();

export const isSharedLock = (path: string): boolean => held.get(path) === "shared";

export const databasePorts: PortGroup<"database"> = {
  "database.identify": ({ path }) => identify(path),
  "database.lock": ({ path, write }, request) => hold(lock(path, write), request),
};

function identify(path: string): DatabaseFile | null {
  if (!fs.existsSync(dirname(path))) return null;
  const stats = fs.lstatSync(path, { throwIfNoEntry: false, bigint: true });
  if (stats && !stats.isFile()) throw new Error("it is a link or a folder");
  return stats ? { identity: `${stats.dev}:${stats.ino}:${stats.birthtimeNs}`, location: path } : null;
}

function lock(path: string, write: boolean): Release | Holder {
  if (held.has(path)) return "liveProcess";
  const releases: Release[] = [];
  const release = () => {
    held.delete(path);
    for (const undo of releases.reverse()) undo();
  };
  try {
    const isExclusive = write || !nativeOpener();
    for (const take of [() => (isExclusive ? takeLock(`${path}.lock`) : () => {}), () => borrow(path, write)]) {
      const taken = take();
      if (typeof taken === "string") {
        release();
        return taken;
      }
      releases.push(taken);
    }
    held.set(path, isExclusive ? "exclusive" : "shared");
    return release;
  } catch (error) {
    release();
    throw error;
  }
}

/** Taking the lock also has the runtime's SQLite roll back what a killed writer left behind. */
function borrow(path: string, write: boolean): Release | Holder {
  if (write && !identify(path)) fs.writeFileSync(path, "", { flag: "wx" });
  const open = nativeOpener();
  const identity = identify(path)?.identity;
  if (!open || !identity) return () => {};
  if (lenders.get(path)?.identity !== identity) {
    lenders.get(path)?.native.close();
    lenders.delete(path);
  }
  const { native } = lenders.get(path) ?? { native: open(path) };
  lenders.set(path, { identity, native });
  try {
    // An empty file has nothing to lock, and the module cannot read a write-ahead log.
    if (write && fs.statSync(path).size === 0) native.exec("PRAGMA user_version = 0");
    native.exec(`PRAGMA journal_mode = DELETE; ${write ? "BEGIN EXCLUSIVE" : "BEGIN; PRAGMA user_version"}`);
    return () => void native.exec("ROLLBACK");
  } catch (error) {
    native.close();
    lenders.delete(path);
    const { errcode, errno } = error as { errcode?: number; errno?: number };
    const code = (errcode ?? errno ?? 0) & 0xff;
    if (code === SQLITE_BUSY) return "liveProcess";
    // The core finds the same damage, and says what to do about it.
    if (code === SQLITE_CORRUPT || code === SQLITE_NOTADB) return () => {};
    throw error;
  }
}

let opener: ((path: string) => Native) | null | undefined;

function nativeOpener(): ((path: string) => Native) | null {
  if (opener !== undefined) return opener;
  const { emitWarning } = process;
  // Node would print that its SQLite is experimental in the middle of Pi's screen.
  process.emitWarning = () => {};
  try {
    const require = createRequire(import.meta.url);
    const Database: new (path: string) => Native = process.versions.bun
      ? require("bun:sqlite").Database
      : require("node:sqlite").DatabaseSync;
    // Some builds have the module, and fail only when it is used.
    new Database(":memory:").close();
    opener = (path) => new Database(path);
  } catch {
    opener = null;
  } finally {
    process.emitWarning = emitWarning;
  }
  return opener;
}
