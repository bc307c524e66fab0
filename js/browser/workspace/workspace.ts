// Opens a workspace, on OPFS if the browser allows it.
import { type Locks, localLocks, webLocks } from "../locks.ts";
import { memoryStorage } from "./in-memory.ts";
import { mount } from "./mounted.ts";
import { opfsStorage, Tree } from "./opfs.ts";
import { HOME, PROJECT } from "./paths.ts";
import type { Files, Storage } from "./storage.ts";

export interface Workspace {
  isPersistent: boolean;
  /** Whether the project is the page's own file system. */
  isMounted: boolean;
  locks: Locks;
  /** Sees all that was written before, by any tab, and nothing half-written. */
  reading<T>(work: (storage: Storage) => Promise<T>): Promise<T>;
  /** Runs the work while no other tab reads or writes. */
  writing<T>(work: (storage: Storage) => Promise<T>): Promise<T>;
}

export async function openWorkspace(name: string, ownFiles?: Files): Promise<Workspace> {
  // These names would lead to the folder of all workspaces, or to the one above it.
  if (/^\.{0,2}$/.test(name)) throw new Error(`"${name}" cannot be the name of a workspace.`);
  const kept = await keptStorage(name);
  const [base, locks] = kept ? [kept, webLocks(name)] : [memoryStorage(), localLocks()];
  await Promise.all([base.makeFolder(PROJECT), base.makeFolder(HOME)]);
  const storage = ownFiles ? mount(ownFiles, base) : base;
  return {
    isPersistent: kept !== undefined,
    isMounted: ownFiles !== undefined,
    locks,
    reading: (work) => locks.inTurn("shared", () => work(storage)),
    writing: (work) => locks.inTurn("exclusive", () => work(storage)),
  };
}

/** Insecure pages and old browsers lack parts of what is needed, and some private windows refuse it. */
async function keptStorage(name: string): Promise<Storage | undefined> {
  if (!navigator.locks || !navigator.storage?.getDirectory || !("createWritable" in FileSystemFileHandle.prototype)) {
    return undefined;
  }
  return Tree.open(name).then(opfsStorage, () => undefined);
}
