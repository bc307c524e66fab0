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
import { isAlive, machine, startTime } from "./system.ts";

const OWNER = /^(?<machine>\w+)\.(?<pid>\d+)\.(?<started>\d*)\.[\w-]+$/;

/** Returns at once if the lock is taken. Otherwise pulses, and holds it until the request is aborted. */
export async function holdLock(path: string, { signal, pulse }: Request): Promise<Holder> {
  const owner = `${machine()}.${process.pid}.${startTime(process.pid)}.${randomUUID()}`;
  const holder = holderOf(path);
  if (holder || !take(path, owner)) return holder ?? "liveProcess";
  await new Promise<void>((resolve) => {
    signal.addEventListener("abort", () => {
      release(path, owner);
      resolve();
    });
    pulse();
  });
  throw new Error("the lock was released");
}

/** Clears away a dead owner, and says who is left. */
function holderOf(path: string): Holder | undefined {
  const stats = fs.lstatSync(path, { throwIfNoEntry: false });
  if (stats && !stats.isDirectory()) throw new Error(`${path} is not a folder`);
  for (const name of names(path)) {
    const owner = OWNER.exec(name)?.groups;
    if (owner?.machine !== machine()) return "elsewhere";
    const pid = Number(owner.pid);
    if (isAlive(pid) && startTime(pid) === owner.started) return "liveProcess";
    release(path, name);
  }
  return undefined;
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
