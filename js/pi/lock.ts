// A lock between processes that survives `kill -9`.
//
// The lock is a folder with one file in it, named after its owner. It is taken by renaming a
// prepared folder into place, which fails while the lock has a file. A dead owner's file is removed
// by its unique name, so two processes that both clean up can never remove a new owner's.
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import type { Request } from "../core/types.ts";
import { isAlive, machine, startTime } from "./system.ts";

const OWNER = /^(?<machine>\w+)\.(?<pid>\d+)\.(?<started>\d*)\.[\w-]+$/;

/** Returns at once if the lock is taken. Otherwise pulses, and holds it until the request is aborted. */
export async function holdLock(path: string, { signal, pulse }: Request): Promise<void> {
  const owner = `${machine()}.${process.pid}.${startTime(process.pid)}.${randomUUID()}`;
  if (!isFree(path) || !take(path, owner)) return;
  await new Promise<void>((resolve) => {
    signal.addEventListener("abort", () => {
      release(path, owner);
      resolve();
    });
    pulse();
  });
}

/** Clears away a dead owner. One on another machine cannot be seen, so it is taken to be alive. */
function isFree(path: string): boolean {
  if (fs.lstatSync(path, { throwIfNoEntry: false })?.isDirectory() === false)
    throw new Error(`${path} is not a folder`);
  return names(path).every((name) => {
    const owner = OWNER.exec(name)?.groups;
    if (!owner) throw new Error(`${join(path, name)} is not Chalin's; delete it`);
    const pid = Number(owner.pid);
    const isDead = owner.machine === machine() && !(isAlive(pid) && startTime(pid) === owner.started);
    if (isDead) release(path, name);
    return isDead;
  });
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
  try {
    fs.mkdirSync(prepared, { recursive: true });
    fs.writeFileSync(join(prepared, owner), "");
    fs.renameSync(prepared, path);
    return true;
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (syscall === "rename" && ["ENOTEMPTY", "EEXIST", "EPERM"].includes(code ?? "")) return false;
    throw error;
  } finally {
    fs.rmSync(prepared, { recursive: true, force: true });
  }
}

function release(path: string, owner: string): void {
  try {
    fs.unlinkSync(join(path, owner));
    fs.rmdirSync(path);
  } catch {
    // Another process has cleaned up, or has the lock already.
  }
}
