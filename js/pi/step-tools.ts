// The tools that steps call. Where Pi offers a tool it goes through Pi's own dispatch, so that
// permission and sandbox extensions see the call. Otherwise Pi's implementation is run directly.
import { randomUUID } from "node:crypto";
import { type ToolCall, validateToolArguments } from "@earendil-works/pi-ai";
import {
  type AgentToolResult,
  createBashTool,
  createEditTool,
  createFindTool,
  createGrepTool,
  createLsTool,
  createReadTool,
  createWriteTool,
  type ExtensionAPI,
  type ExtensionContext,
  type ExtensionToolContext,
} from "@earendil-works/pi-coding-agent";
import type { RunTool, ToolOutput } from "../core/protocol.ts";
import type { Ports, Request } from "../core/types.ts";
import { contained } from "./containment.ts";

type Tool = ExtensionToolContext["tools"][number];

export function stepToolPorts(pi: ExtensionAPI, ctx: ExtensionContext): Pick<Ports, "tools.list" | "tools.run"> {
  // Only a tool call can dispatch others; a command cannot.
  const dispatcher = "executeTool" in ctx ? (ctx as ExtensionToolContext) : undefined;
  let ownTools: Tool[] | undefined;
  const own = () => {
    ownTools ??= builtInTools(pi, ctx.cwd);
    return ownTools;
  };

  async function run({ name, arguments: args }: RunTool, { signal, pulse }: Request): Promise<ToolOutput> {
    if (dispatcher?.tools.some((tool) => tool.name === name)) {
      const { result, isError } = await dispatcher.executeTool(name, args, { signal, onUpdate: pulse });
      return output(result, isError);
    }
    const tool = own().find((candidate) => candidate.name === name);
    if (!tool) throw new Error(`The tool ${name} is no longer available.`);
    const prepared = (tool.prepareArguments?.(args) ?? args) as ToolCall["arguments"];
    const call: ToolCall = { type: "toolCall", id: randomUUID(), name, arguments: prepared };
    const result = await tool.execute(call.id, validateToolArguments(tool, call), signal, pulse);
    return output(result, result.isError ?? false);
  }

  return {
    "tools.list": () => {
      const byName = new Map([...own(), ...(dispatcher?.tools ?? [])].map((tool) => [tool.name, tool]));
      const active = pi.getActiveTools();
      return {
        available: [...byName.values()].map(({ name, description, parameters }) => ({ name, description, parameters })),
        inactive: [...byName.keys()].filter((name) => !active.includes(name)),
      };
    },
    "tools.run": (input, request) =>
      input.shell ? contained(input.shell, () => run(input, request)) : run(input, request),
  };
}

function builtInTools(pi: ExtensionAPI, cwd: string): Tool[] {
  const { shellPath, shellCommandPrefix, images } = pi.getSettings();
  return [
    createReadTool(cwd, { autoResizeImages: images?.autoResize }),
    createLsTool(cwd),
    createGrepTool(cwd),
    createFindTool(cwd),
    createBashTool(cwd, { shellPath, commandPrefix: shellCommandPrefix }),
    createEditTool(cwd),
    createWriteTool(cwd),
  ] as Tool[];
}

function output(result: AgentToolResult<unknown>, isError: boolean): ToolOutput {
  const exitCode = (result.structuredContent as { exit_code?: unknown } | undefined)?.exit_code;
  return { content: result.content ?? [], isError, exitCode: Number.isInteger(exitCode) ? (exitCode as number) : null };
}
