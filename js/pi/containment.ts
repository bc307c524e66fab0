// Gives a step's shell command its environment, and ends whatever the command leaves running.
//
// Pi's dispatch has no option for either, and rewriting the command would hide it from permission
// extensions. So the variables are set in this process while the command runs, and the shell is
// recognised when Node announces it. Pi starts each shell as the leader of a process group.
import { AsyncLocalStorage } from "node:async_hooks";
import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { ShellCommand } from "../core/protocol.ts";

const currentCommand = new AsyncLocalStorage<ShellCommand>();
const overridden = new Map<string, { original: string | undefined; users: number }>();

export async function contained<T>(shell: ShellCommand, run: () => Promise<T>): Promise<T> {
  const children: ChildProcess[] = [];
  const onSpawn = (message: unknown) => {
    if (currentCommand.getStore() === shell) children.push((message as { process: ChildProcess }).process);
  };
  const restore = Object.entries(shell.environment).map(([name, value]) => override(name, value));
  subscribe("child_process", onSpawn);
  try {
    return await currentCommand.run(shell, run);
  } finally {
    unsubscribe("child_process", onSpawn);
    for (const undo of restore) undo();
    // Other extensions' hooks may have started processes of their own during the call.
    for (const child of children) if (child.spawnargs?.at(-1)?.endsWith(shell.command)) endGroup(child);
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

function endGroup({ pid }: ChildProcess): void {
  try {
    if (pid) process.kill(-pid, "SIGKILL");
  } catch {
    // Nothing was left, or the system has no process groups.
  }
}
