// A lock between processes that survives `kill -9`.
//
// The lock is a folder with one file in it, named after its owner. It is taken by renaming a
// prepared folder into place, which fails while the lock has a file. A dead owner's file is removed
// by its unique name, so two processes that both clean up can never remove a new owner's.
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import type { Holder } from "../core/protocol.ts";
import type { Request } from "../core/types.ts";
import { isAlive, lastingMachine, machine, startTime } from "./system.ts";

const OWNER = /^(?<machine>\w+)\.(?<pid>\d+)\.(?<started>\d*)\.(?:(?<lasting>[0-9a-f]+)_)?[\w-]+$/;

let thisProcess: string | undefined;

/** The owner's name for each lock that this process holds. */
const held = new Map<string, string>();
let partner: string | undefined;

export type Release = () => void;

export function takeLock(path: string): Release | Holder {
  thisProcess ??= `${machine()}.${process.pid}.${startTime(process.pid)}`;
  const owner = `${thisProcess}.${lastingMachine()}_${randomUUID()}`;
  return holderOf(path) ?? (take(path, owner) ? () => release(path, owner) : "liveProcess");
}

/** Answers at once if the lock was taken by another. Otherwise pulses, and holds it until the request is aborted. */
export function hold(lock: Release | Holder, { signal, pulse }: Request): Promise<Holder> | Holder {
  if (typeof lock === "string") return lock;
  return new Promise((_, reject) => {
    signal.addEventListener("abort", () => {
      try {
        lock();
      } finally {
        reject(signal.reason);
      }
    });
    pulse();
  });
}

/** Removes a dead owner's file, and gives the owner that remains. */
function holderOf(path: string): Holder | undefined {
  const stats = fs.lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return undefined;
  if (!stats.isDirectory()) throw new Error(`${path} is not a folder`);
  for (const name of names(path)) {
    const owner = OWNER.exec(name)?.groups;
    // A host name can change with the network.
    if (!owner || (owner.machine !== machine() && owner.lasting !== lastingMachine())) return "elsewhere";
    const pid = Number(owner.pid);
    if (isAlive(pid) && startTime(pid) === owner.started && !isDisplaced(path, name)) return "liveProcess";
    release(path, name);
  }
  // Windows renames nothing onto a folder, not even an empty one.
  removeIfEmpty(path);
  return undefined;
}

/** Whether the lock came here with a folder that was moved or copied. Its owner would never release it here. */
function isDisplaced(path: string, owner: string): boolean {
  try {
    const takenAt = fs.readFileSync(join(path, owner), "utf8");
    const inodeIn = (folder: string) => fs.statSync(join(folder, owner), { throwIfNoEntry: false })?.ino;
    return takenAt !== "" && takenAt !== path && inodeIn(takenAt) !== inodeIn(path);
  } catch {
    return false;
  }
}

function removeIfEmpty(path: string): void {
  try {
    fs.rmdirSync(path);
  } catch {
    // It is gone, or has a new owner.
  }
}

function names(path: string): string[] {
  try {
    return fs.readdirSync(path);
  } catch {
    return [];
  }
}

function take(path: string, owner: string): boolean {
  const prepared = `${path}.${owner}`;
  // Waiting for a lock must not make a project's folder again after it has moved.
  const project = /^(.+)\/\.pi-chalin\//.exec(path)?.[1];
  if (project && !fs.existsSync(project)) throw new Error(`${project} is gone`);
  try {
    fs.mkdirSync(prepared, { recursive: true });
    fs.writeFileSync(join(prepared, owner), path);
    fs.renameSync(prepared, path);
    held.set(path, owner);
    addPartner(path, owner);
    return true;
  } catch (error) {
    fs.rmSync(prepared, { recursive: true, force: true });
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (syscall === "rename" && ["ENOTEMPTY", "EEXIST", "EPERM"].includes(code ?? "")) return false;
    throw error;
  }
}

/** Makes that process a second owner of this one's locks, so that they last until both have ended. */
export function shareLocks(pid: number | undefined): void {
  for (const [path, owner] of held) removePartner(path, owner);
  partner = pid ? `${pid}.${startTime(pid)}` : undefined;
  for (const [path, owner] of held) addPartner(path, owner);
}

const asPartner = (owner: string) => owner.replace(/\.\d+\.\d*\./, `.${partner}.`);

function addPartner(path: string, owner: string): void {
  try {
    if (partner) fs.writeFileSync(join(path, asPartner(owner)), path);
  } catch {
    // The lock's folder has been moved or deleted.
  }
}

function removePartner(path: string, owner: string): void {
  if (partner) release(path, asPartner(owner));
}

function release(path: string, owner: string): void {
  if (held.get(path) === owner) {
    held.delete(path);
    removePartner(path, owner);
  }
  try {
    fs.unlinkSync(join(path, owner));
    fs.rmdirSync(path);
  } catch {
    // Another process has cleaned up, or has the lock already.
  }
}
