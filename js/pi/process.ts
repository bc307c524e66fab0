// Runs one program, and leaves none of its processes behind.
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { join } from "node:path";
import type { Readable } from "node:stream";
import type { Launch, ProcessOutput, RunProcess } from "../core/protocol.ts";

const MAX_OUTPUT_BYTES = 64 << 20;
/** How long a process that has left the group may hold the pipes of a program that has exited. */
const PIPE_GRACE_MS = 1000;

export function runProcess(run: RunProcess, signal: AbortSignal): Promise<ProcessOutput> {
  // Node starts no batch file, which is what npm installs a program as on Windows.
  const isBatchFile = process.platform === "win32" && /\.(cmd|bat)$/i.test(run.program);
  const start: typeof spawn = isBatchFile ? createRequire(import.meta.url)("cross-spawn") : spawn;
  return new Promise((resolve, reject) => {
    const child = start(run.program, run.args, {
      cwd: run.cwd,
      env: {
        ...process.env,
        ...Object.fromEntries(Object.entries(run.environment).map(([name, value]) => [name, value ?? undefined])),
      },
      detached: process.platform !== "win32",
      windowsHide: true,
    });
    const fail = (error: unknown) => {
      endGroup(child);
      child.kill("SIGKILL");
      reject(error);
    };
    const abort = () => fail(signal.reason);
    const stdout = collect(child.stdout, fail);
    const stderr = collect(child.stderr, fail);
    let grace: NodeJS.Timeout | undefined;
    signal.addEventListener("abort", abort);
    child.on("error", fail);
    child.on("exit", () => {
      endGroup(child);
      grace = setTimeout(() => [child.stdout, child.stderr].map((pipe) => pipe.destroy()), PIPE_GRACE_MS);
    });
    child.on("close", (exitCode) => {
      clearTimeout(grace);
      signal.removeEventListener("abort", abort);
      resolve({ exitCode, stdout: without(run.secrets, stdout()), stderr: without(run.secrets, stderr()) });
    });
    // A program may exit without reading all of its input.
    child.stdin.on("error", () => {}).end(run.input);
  });
}

export async function launch({ program, args, cwd, environment }: Launch): Promise<void> {
  const env = { ...process.env, ...environment };
  const child = spawn(program, args, { cwd, env, detached: true, stdio: "ignore", windowsHide: true });
  child.unref();
  await once(child, "spawn");
}

/** The text without the values of these variables, which must not enter the module. */
export function without(variables: string[], text: string): string {
  const values = variables.flatMap((name) => process.env[name]?.trim() || []);
  return values.reduce((rest, value) => rest.replaceAll(value, "[redacted]"), text);
}

/** Decodes at the end, since a chunk can stop in the middle of a character. */
function collect(pipe: Readable, fail: (error: Error) => void): () => string {
  const chunks: Buffer[] = [];
  let size = 0;
  pipe.on("data", (chunk: Buffer) => {
    size += chunk.length;
    if (size <= MAX_OUTPUT_BYTES) chunks.push(chunk);
    else fail(new Error(`it printed more than ${MAX_OUTPUT_BYTES >> 20} MB`));
  });
  return () => Buffer.concat(chunks).toString();
}

export function endGroup({ pid, exitCode, signalCode }: ChildProcess): void {
  if (!pid) return;
  if (process.platform === "win32") {
    // Windows has no groups. It finds a tree through its root, whose id may be another's once that has exited.
    const isRunning = exitCode === null && signalCode === null;
    const taskkill = join(process.env.SystemRoot ?? "C:/Windows", "System32/taskkill.exe");
    if (isRunning) spawnSync(taskkill, ["/pid", String(pid), "/t", "/f"], { stdio: "ignore", windowsHide: true });
    return;
  }
  try {
    process.kill(-pid, "SIGKILL");
  } catch {
    // No process was left to end.
  }
}
