// One session of Chalin on a host that someone else has written.
import { backgroundCallPort, type CallInput, runCall } from "./calls.ts";
import { type Host, REQUIRED_PORTS } from "./host.ts";
import { instantiator } from "./load.ts";
import { OfferedTools } from "./offered-tools.ts";
import type { ToolResult, ToolSpec } from "./protocol.ts";
import { Runtime } from "./runtime.ts";
import type { CallName, Ports } from "./types.ts";

export interface Chalin {
  /** Call it for each of the user's prompts, before the primary agent's model gets it. */
  preparePrompt(systemPrompt: string, prompt: string, signal?: AbortSignal): Promise<PreparedPrompt>;
  /** Runs one of Chalin's tools. A call that is aborted still gives its result. */
  callTool(name: string, args: unknown, signal?: AbortSignal): Promise<ToolResult>;
  /** Runs a command such as `("chalin", "status")`. It answers through `ui.show`, `ui.card` and `session.post`. */
  runCommand(name: string, args?: string, signal?: AbortSignal): Promise<void>;
  /** Stops all work, and waits until each run has recorded how it ended. */
  close(): Promise<void>;
}

export interface PreparedPrompt {
  /** The host's system prompt, with Chalin's guidance. */
  systemPrompt: string;
  /** What to send along with the prompt: recalled memory, and a notice of runs that were cut short. */
  notes: string[];
  /** Chalin's tools, as the settings allow them now. */
  tools: ToolSpec[];
}

export async function createChalin(host: Host): Promise<Chalin> {
  const { pages, ...given } = { ...host };
  const missing = REQUIRED_PORTS.filter((name) => typeof given[name] !== "function");
  if (missing.length > 0) throw new TypeError(`The host lacks ports that Chalin needs: ${missing.join(", ")}.`);

  const runtime = new Runtime(await instantiator(pages));
  const offered = new OfferedTools({ accepts: ({ needs }) => !needs || needs in ports });
  let userMessage = "";
  let isClosed = false;
  const ports: Partial<Ports> = {
    "session.post": ({ text }, request) =>
      given["ui.show"]?.({ screen: { title: "", tone: "info", parts: [{ type: "text", text }] }, text }, request),
    "database.identify": () => null,
    "session.variables": () => ({}),
    "session.conversation": () => ({ userMessage, contextFiles: [] }),
    ...Object.fromEntries(Object.entries(given).filter(([, port]) => port !== undefined)),
    "tools.offer": offered.port,
  };
  // Background work reports through `session.post`. Without `calls.start`, the core does it within the call.
  if (given["session.post"]) {
    ports["calls.start"] = backgroundCallPort(
      (name) => call(name, null),
      () => {},
    );
  }

  /** Throws at once when Chalin is closed, so that the core learns that a background call has not begun. */
  function call<Name extends CallName>(name: Name, input: CallInput<Name>, signal?: AbortSignal) {
    if (isClosed) throw new Error("This Chalin has been closed.");
    return runCall(runtime, name, input, { ports: () => ports, signal });
  }

  await call("sessionStart", null);
  return {
    async preparePrompt(systemPrompt, prompt, signal) {
      userMessage = prompt;
      const added = await call("promptStart", { prompt, forcedPrompt: systemPrompt }, signal);
      const notes = [added.message, added.notice].flatMap((note) => note?.content ?? []);
      return { systemPrompt: added.systemPrompt ?? systemPrompt, notes, tools: offered.specs };
    },
    callTool: async (name, args, signal) => call("tool", { name, arguments: args ?? null }, signal),
    async runCommand(name, args = "", signal) {
      await call("command", { name, arguments: args }, signal);
    },
    close() {
      isClosed = true;
      return runtime.close();
    },
  };
}
