// Ends the steps' commands if this Pi dies without a chance to do so.
//
// One shell reads the list of their process groups from a pipe, which closes with this process. It
// kills them at that moment, so no id is stored that another process could have by the time it is used.
// It shares this Pi's locks, so no resume, undo or other writer can come before it.
import { spawn } from "node:child_process";
import type { Socket } from "node:net";
import { shareLocks } from "./lock.ts";

const SCRIPT = 'while read -r line; do live=$line; done; for group in $live; do kill -s KILL -- "-$group"; done';
/** How long an idle watchdog stays, which is longer than the pause between two commands of a step. */
const IDLE_MS = 60_000;

const groups = new Set<number>();
let watchdog: Socket | undefined;
let commands = 0;
let idle: NodeJS.Timeout | undefined;

export interface Watch {
  add(group: number | undefined): void;
  /** Call it once the added process groups have been ended. */
  close(): void;
}

/** To be called before a command starts. */
export function watch(): Watch {
  const own: number[] = [];
  const tell = () => watchdog?.write(`${[...groups].join(" ")}\n`);
  clearTimeout(idle);
  commands++;
  watchdog ??= start();
  return {
    add(group) {
      if (!group) return;
      own.push(group);
      groups.add(group);
      tell();
    },
    close() {
      for (const group of own) groups.delete(group);
      tell();
      if (--commands === 0) idle = setTimeout(stop, IDLE_MS).unref();
    },
  };
}

function start(): Socket | undefined {
  // Windows has no groups, and ends a dead process's children itself.
  if (process.platform === "win32") return undefined;
  const child = spawn("/bin/sh", ["-c", SCRIPT, "chalin-watchdog"], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  const pipe = child.stdin as Socket;
  const forget = () => {
    if (watchdog !== pipe) return;
    watchdog = undefined;
    shareLocks(undefined);
  };
  child.on("error", forget).on("exit", forget).unref();
  // Bun's pipes have no `unref`, and keep nothing alive.
  pipe?.on("error", forget).unref?.();
  shareLocks(child.pid);
  return pipe;
}

function stop(): void {
  watchdog?.end();
  watchdog = undefined;
  shareLocks(undefined);
}
