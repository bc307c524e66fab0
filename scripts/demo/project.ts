// The small project with a failing test, in a throw-away folder whose only model is the demo's script.
import { cpSync } from "node:fs";
import { startModelServer } from "../harness/model-server.ts";
import { Sandbox, WINDOWS } from "../harness/sandbox.ts";
import { demoScript, type Turn } from "./script.ts";

export async function inDemoProject<T>(
  beforeReply: (turn: Turn) => unknown,
  work: (sandbox: Sandbox) => Promise<T>,
): Promise<T> {
  const server = await startModelServer(demoScript(beforeReply), WINDOWS);
  const sandbox = new Sandbox(server.url);
  try {
    cpSync(new URL("sample", import.meta.url), sandbox.project, { recursive: true });
    sandbox.commitAll();
    return await work(sandbox);
  } finally {
    server.close();
    sandbox.remove();
  }
}
