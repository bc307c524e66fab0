// A fresh Pi in a fresh project, with a scripted model that answers at once.
import { type ModelServer, type Script, startModelServer } from "../harness/model-server.ts";
import { PiProcess } from "../harness/pi-process.ts";
import { Sandbox, WINDOWS } from "../harness/sandbox.ts";

export interface FreshPi {
  pi: PiProcess;
  server: ModelServer;
  sandbox: Sandbox;
  /** From starting the process to its first answer. */
  startUpMs: number;
}

export interface Setting {
  script: Script;
  args: string[];
  /** Runs before Pi starts. */
  prepare?(sandbox: Sandbox): void | Promise<void>;
}

export async function inPi<Result>(setting: Setting, work: (fresh: FreshPi) => Promise<Result>): Promise<Result> {
  const server = await startModelServer(setting.script, WINDOWS);
  const sandbox = new Sandbox(server.url);
  let pi: PiProcess | undefined;
  try {
    sandbox.commitAll();
    await setting.prepare?.(sandbox);
    const started = performance.now();
    pi = new PiProcess(sandbox, { args: setting.args });
    const startUpMs = (await pi.send({ type: "get_state" })).at - started;
    return await work({ pi, server, sandbox, startUpMs });
  } finally {
    await pi?.close();
    server.close();
    sandbox.remove();
  }
}

/** A quick failure must not count as speed. */
export function expect(shown: unknown, wanted: string): void {
  const text = JSON.stringify(shown);
  if (!text.includes(wanted)) throw new Error(`"${wanted}" is missing from ${text.slice(-3_000)}`);
}
