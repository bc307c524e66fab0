// Keeps hold of the processes that Pi's tools start for a step. Pi has no option for that, so each is
// recognised when Node announces it.
import { AsyncLocalStorage } from "node:async_hooks";
import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { endGroup } from "./process.ts";
import { watch } from "./watchdog.ts";

const currentObserver = new AsyncLocalStorage<unknown>();

/** Shows `observe` each process that `run` starts. */
export async function observing<T>(observe: (child: ChildProcess) => void, run: () => Promise<T>): Promise<T> {
  const onSpawn = (message: unknown) => {
    // Its arguments and pipes are set right after this.
    if (currentObserver.getStore() === observe)
      queueMicrotask(() => observe((message as { process: ChildProcess }).process));
  };
  subscribe("child_process", onSpawn);
  try {
    return await currentObserver.run(observe, run);
  } finally {
    unsubscribe("child_process", onSpawn);
  }
}

/** Ends whatever the command leaves running. Pi starts each shell as the leader of a process group. */
export async function contained<T>(command: string, run: () => Promise<T>): Promise<T> {
  const shells: ChildProcess[] = [];
  const watched = watch();
  const keep = (child: ChildProcess) => {
    // Another extension's shell tool may start processes that it means to keep.
    if (!child.spawnargs?.at(-1)?.endsWith(command)) return;
    shells.push(child);
    watched.add(child.pid);
  };
  try {
    return await observing(keep, run);
  } finally {
    shells.forEach(endGroup);
    watched.close();
  }
}
