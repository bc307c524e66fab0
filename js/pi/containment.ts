// Gives a step's shell command its environment, and ends whatever the command leaves running.
//
// Pi's dispatch has no option for either, and rewriting the command would hide it from permission
// extensions. So the variables are set in this process until the shell has started, which is
// recognised when Node announces it. Pi starts each shell as the leader of a process group.
import { AsyncLocalStorage } from "node:async_hooks";
import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { ShellCommand } from "../core/protocol.ts";
import { endGroup } from "./process.ts";
import { watch } from "./watchdog.ts";

const currentCommand = new AsyncLocalStorage<ShellCommand>();
const overridden = new Map<string, { original: string | undefined; users: number }>();

export async function contained<T>(shell: ShellCommand, run: () => Promise<T>): Promise<T> {
  const shells: ChildProcess[] = [];
  const watched = watch();
  const undo = Object.entries(shell.environment).map(([name, value]) => override(name, value));
  const restoreEnvironment = () => {
    for (const restore of undo.splice(0)) restore();
  };
  const onSpawn = (message: unknown) => {
    if (currentCommand.getStore() !== shell) return;
    const child = (message as { process: ChildProcess }).process;
    // Its arguments are set right after this. Other extensions' hooks may start processes too.
    queueMicrotask(() => {
      if (!child.spawnargs?.at(-1)?.endsWith(shell.command)) return;
      shells.push(child);
      watched.add(child.pid);
      restoreEnvironment();
    });
  };
  subscribe("child_process", onSpawn);
  try {
    return await currentCommand.run(shell, run);
  } finally {
    unsubscribe("child_process", onSpawn);
    restoreEnvironment();
    shells.forEach(endGroup);
    watched.close();
  }
}

function override(name: string, value: string): () => void {
  const state = overridden.get(name) ?? { original: process.env[name], users: 0 };
  overridden.set(name, state);
  state.users++;
  process.env[name] = value;
  return () => {
    if (--state.users > 0) return;
    overridden.delete(name);
    if (state.original === undefined) delete process.env[name];
    else process.env[name] = state.original;
  };
}
