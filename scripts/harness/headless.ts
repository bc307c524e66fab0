// The module on real files, without Pi: for evaluators, benchmarks and tests that need many processes.
import { tmpdir } from "node:os";
import type { CallInput, CallOutput } from "../../js/core/calls.ts";
import type { JsonValue, ToolResult } from "../../js/core/protocol.ts";
import { Runtime } from "../../js/core/runtime.ts";
import type { CallName, Ports } from "../../js/core/types.ts";
import { databasePorts } from "../../js/pi/database.ts";
import { filePorts } from "../../js/pi/files.ts";
import { loadModule } from "../../js/pi/module.ts";
import { currentSystem, machine, systemPorts } from "../../js/pi/system.ts";
import { CLOSED_PORT } from "./closed-port.ts";
import type { Sandbox } from "./sandbox.ts";

export interface Headless {
  tool(name: string, args: object): Promise<ToolResult>;
  /** What `/chalin <args>` shows. */
  command(args: string): Promise<string>;
  /** The memory that a prompt recalls. */
  prompt(text: string): Promise<string | undefined>;
  /** Makes any call of the core, with these ports beside the others. */
  call<Name extends CallName>(name: Name, input: CallInput<Name>, more?: Partial<Ports>): Promise<CallOutput<Name>>;
  /** Waits for the work that was started in the background. */
  settle(): Promise<void>;
  close(): Promise<void>;
  /** Stops its timers, as the death of its process would. */
  stopTimers(): void;
}

/** `wrap` gets all the ports, and gives those that the module is to use. */
export async function headless(
  cwd: string,
  home: string,
  morePorts: Partial<Ports> = {},
  wrap: (ports: Partial<Ports>) => Partial<Ports> = (ports) => ports,
): Promise<Headless> {
  const { compiled, instantiate } = await loadModule();
  await compiled;
  const stoppers: (() => void)[] = [];
  let isStopped = false;
  const runtime = new Runtime((imports) =>
    instantiate({
      ...imports,
      setTimeout(callback, ms) {
        const timer = imports.setTimeout(callback, ms);
        if (isStopped) imports.clearTimeout(timer);
        else stoppers.push(() => imports.clearTimeout(timer));
        return timer;
      },
    }),
  );
  const [shown, background]: [string[], Promise<unknown>[]] = [[], []];
  const facts = { cwd, home, agentDir: `${home}/.pi/agent`, tempDir: tmpdir(), hasUi: false, flags: {} };
  const ports: Partial<Ports> = wrap({
    ...systemPorts,
    ...filePorts,
    ...databasePorts,
    "session.variables": () => ({ ENGRAM_PORT: `${CLOSED_PORT}`, PATH: process.env.PATH ?? "" }),
    "session.facts": () => ({ ...facts, system: currentSystem(), process: { machine: machine(), pid: process.pid } }),
    "session.messageDetails": (): JsonValue[] => [],
    "tools.offer": () => [],
    "calls.start": ({ name }) => void background.push(runtime.call(name as CallName, null, ports)),
    "ui.show": ({ text }) => void shown.push(text),
    "ui.card": ({ text, diff }) => void shown.push(text, diff),
    "session.post": ({ text }) => void shown.push(text),
    ...morePorts,
  });
  return {
    tool: (name, args) => runtime.call("tool", { name, arguments: args }, ports),
    async command(args) {
      await runtime.call("command", { name: "chalin", arguments: args }, ports);
      return shown.splice(0).join("\n");
    },
    prompt: async (prompt) =>
      (await runtime.call("promptStart", { prompt, forcedPrompt: null }, ports)).message?.content,
    call: (name, input, more) => runtime.call(name, input, { ...ports, ...more }),
    settle: async () => void (await Promise.all(background.splice(0))),
    close: () => runtime.close(),
    stopTimers() {
      isStopped = true;
      for (const stop of stoppers.splice(0)) stop();
    },
  };
}

/** Fills the project's store through `/chalin memory import`. */
export async function importRecords(chalin: Headless, sandbox: Sandbox, records: object[]): Promise<void> {
  sandbox.write({ "records.jsonl": records.map((record) => `${JSON.stringify({ record })}\n`).join("") });
  const outcome = await chalin.command("memory import records.jsonl");
  if (!outcome.startsWith(`Imported ${records.length} `)) throw new Error(outcome);
}
