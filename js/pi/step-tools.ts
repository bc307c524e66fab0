// The tools that steps call. An announced call is held in Pi's dispatch while it runs, so that
// permission extensions see it. Where Pi offers no dispatch, its implementation is run directly.
import { randomUUID } from "node:crypto";
import { pathToFileURL } from "node:url";
import { type ToolCall, validateToolArguments } from "@earendil-works/pi-ai";
import {
  createBashTool,
  createBashToolDefinition,
  createEditTool,
  createEditToolDefinition,
  createFindTool,
  createGrepTool,
  createLsTool,
  createReadTool,
  createReadToolDefinition,
  createWriteTool,
  createWriteToolDefinition,
  type ExtensionAPI,
  type ExtensionContext,
  type ExtensionToolContext,
  VERSION,
} from "@earendil-works/pi-coding-agent";
import type { JsonValue, RunTool, ShellCommand, ToolOutput, Tools } from "../core/protocol.ts";
import type { Ports, Request } from "../core/types.ts";
import { boundedGrep, withShortReports } from "./bounded-grep.ts";
import { contained } from "./containment.ts";
import type { Dispatch, HeldCall, Outcome, Parent, Result, Tool } from "./dispatch.ts";
import type { ToolRegistry } from "./lent-tools.ts";

/** What the calls of one Pi session share. */
export interface StepToolHost {
  pi: ExtensionAPI;
  registry: ToolRegistry;
  dispatch: Dispatch;
  declare: (spec: Tools["available"][number]) => void;
  isOwnTool: (name: string) => boolean;
  otherExtensions: (ctx: ExtensionContext) => Promise<string[]>;
  providerHooks: (ctx: ExtensionContext) => Promise<string[]>;
}

/** One call of the core. */
export interface CallScope {
  /** Only a tool call can dispatch others; a command cannot. */
  parent?: Parent;
  ended?: AbortSignal;
}

const WITH_GUIDELINES = [
  createReadToolDefinition,
  createBashToolDefinition,
  createEditToolDefinition,
  createWriteToolDefinition,
];

type StepToolPorts = Pick<Ports, "tools.list" | "tools.announce" | "tools.run" | "tools.conclude">;

export function stepToolPorts(host: StepToolHost, ctx: ExtensionContext, { parent, ended }: CallScope): StepToolPorts {
  const { pi, registry, dispatch } = host;
  const held = new Map<number, HeldCall>();
  let lastTicket = 0;
  let ownTools: Tool[] | undefined;
  const own = () => {
    ownTools ??= builtInTools(pi, ctx.cwd);
    return ownTools;
  };
  const isForeign = (name: string) =>
    parent !== undefined && pi.getAllTools().some((it) => it.name === name && it.sourceInfo.source !== "builtin");

  function take(ticket: number): HeldCall {
    const call = held.get(ticket);
    if (!call) throw new Error("That call is over.");
    held.delete(ticket);
    return call;
  }

  /** `call` is nothing for one that no other extension sees. */
  async function execute({ name, arguments: given, shell }: RunTool, call: HeldCall | undefined, request: Request) {
    const id = call?.id ?? randomUUID();
    const tool = own().find((candidate) => candidate.name === name);
    const onUpdate = (partial: Result) => {
      request.pulse();
      call?.onUpdate?.(partial);
    };
    const args = tool ? withExactPath(given) : given;
    if (call && isForeign(name)) {
      const run = (own: unknown) => call.execute(id, own, request.signal, onUpdate);
      if (name === "grep") return withShortReports(() => run(args));
      return shell
        ? contained(shell.command, () => run({ ...(args as object), command: exporting(shell) }))
        : run(args);
    }
    if (!tool) throw new Error(`The tool ${name} is no longer available.`);
    const prepared = (tool.prepareArguments?.(args) ?? args) as ToolCall["arguments"];
    const checked = validateToolArguments(tool, { type: "toolCall", id, name, arguments: prepared });
    if (shell) {
      const bash = createBashToolDefinition(ctx.cwd, {
        shellPath: pi.getSettings().shellPath,
        spawnHook: (spawn) => ({ ...spawn, env: { ...spawn.env, ...shell.environment } }),
      });
      return contained(shell.command, () =>
        bash.execute(id, checked, request.signal, onUpdate, ctx as ExtensionToolContext),
      );
    }
    const run = (own: unknown) => (call?.execute ?? tool.execute)(id, own, request.signal, onUpdate);
    return name === "grep" ? boundedGrep(checked, run) : run(checked);
  }

  return {
    "tools.list": async () => {
      const callable = (parent?.ctx.tools ?? []).filter((tool) => !host.isOwnTool(tool.name));
      const byName = new Map([...own(), ...callable].map((tool) => [tool.name, tool]));
      const active = registry.getActiveTools();
      const registered = registry.getAllTools();
      // Pi does not list the tools that `--tools` has left out.
      const described = [...WITH_GUIDELINES.map((define) => define(ctx.cwd)), ...registered];
      const canDispatch = (name: string) =>
        registered.some((tool) => tool.name === name && !["hidden", "model-only"].includes(tool.exposure ?? ""));
      const unseen = parent ? [...byName.keys()].filter((name) => !canDispatch(name)) : null;
      const extensions = unseen?.length === 0 ? [] : await host.otherExtensions(ctx);
      return {
        available: [...byName.values()].map(({ name, description, parameters, constrainedSampling }) => ({
          name,
          description,
          parameters,
          constrainedSampling,
          guidelines: described.findLast((tool) => tool.name === name)?.promptGuidelines,
        })),
        inactive: [...byName.keys()].filter((name) => !active.includes(name)),
        wantsAnnouncements: parent !== undefined,
        unseen: extensions.length > 0 ? { extensions, tools: unseen } : undefined,
        providerHooks: await host.providerHooks(ctx),
        // Another extension's shell tool adds the prefix itself, or has a reason not to.
        commandPrefix: isForeign("bash") ? undefined : pi.getSettings().shellCommandPrefix,
        hasForeignShell: isForeign("bash"),
      };
    },
    "tools.announce": async ({ name, arguments: args, spec }, { signal }) => {
      if (spec) host.declare(spec);
      const stop = AbortSignal.any(ended ? [signal, ended] : [signal]);
      const call = parent && (await dispatch.announce(parent, name, args, stop));
      if (!call) return "unseen";
      if ("result" in call) return { blocked: output(call) };
      held.set(++lastTicket, call);
      return { admitted: { ticket: lastTicket, arguments: call.arguments as JsonValue } };
    },
    "tools.run": async (input, request) => {
      if (input.ticket !== undefined) {
        const call = take(input.ticket);
        return output(await call.finish(execute(input, call, request)));
      }
      if (parent?.ctx.tools.some((tool) => tool.name === input.name) && isForeign(input.name)) {
        return output(await dispatch.run(parent, input.name, input.arguments, request.signal, request.pulse));
      }
      const result = await execute(input, undefined, request);
      return output({ result, isError: result.isError ?? false });
    },
    "tools.conclude": async ({ ticket, output: { content, isError } }) =>
      output(await take(ticket).finish(Promise.resolve({ content, isError, details: {} } as Result))),
  };
}

function builtInTools(pi: ExtensionAPI, cwd: string): Tool[] {
  return [
    createReadTool(cwd, { autoResizeImages: pi.getSettings().images?.autoResize }),
    createLsTool(cwd),
    createGrepTool(cwd),
    createFindTool(cwd),
    createBashTool(cwd),
    createEditTool(cwd),
    createWriteTool(cwd),
  ] as Tool[];
}

function exporting({ command, environment }: ShellCommand): string {
  const exports = Object.entries(environment).map(
    ([name, value]) => `export ${name}='${value.replaceAll("'", "'\\''")}'\n`,
  );
  return exports.join("") + command;
}

/** Pi 1.10 turns Unicode spaces into plain ones even in an absolute path, but not in a file URL. */
function withExactPath(args: RunTool["arguments"]): RunTool["arguments"] {
  const path = (args as { path?: unknown } | null)?.path;
  const isAltered = VERSION.startsWith("1.10.") && typeof path === "string" && /(?! )\p{Zs}/u.test(path);
  return isAltered ? { ...(args as object), path: pathToFileURL(path).href } : args;
}

function output({ result, isError }: Outcome): ToolOutput {
  const exitCode = (result.structuredContent as { exit_code?: unknown } | undefined)?.exit_code;
  return { content: result.content ?? [], isError, exitCode: Number.isInteger(exitCode) ? (exitCode as number) : null };
}
