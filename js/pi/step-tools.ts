// The tools that steps call. Where Pi offers a tool it goes through Pi's own dispatch, so that
// permission and sandbox extensions see the call. Otherwise Pi's implementation is run directly.
import { randomUUID } from "node:crypto";
import { pathToFileURL } from "node:url";
import { type ToolCall, validateToolArguments } from "@earendil-works/pi-ai";
import {
  type AgentToolResult,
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
import type { RunTool, ToolOutput } from "../core/protocol.ts";
import type { Ports, Request } from "../core/types.ts";
import { contained } from "./containment.ts";

type Tool = ExtensionToolContext["tools"][number];

const WITH_GUIDELINES = [
  createReadToolDefinition,
  createBashToolDefinition,
  createEditToolDefinition,
  createWriteToolDefinition,
];

export function stepToolPorts(pi: ExtensionAPI, ctx: ExtensionContext): Pick<Ports, "tools.list" | "tools.run"> {
  // Only a tool call can dispatch others; a command cannot.
  const dispatcher = "executeTool" in ctx ? (ctx as ExtensionToolContext) : undefined;
  let ownTools: Tool[] | undefined;
  const own = () => {
    ownTools ??= builtInTools(pi, ctx.cwd);
    return ownTools;
  };

  async function run({ name, arguments: given }: RunTool, { signal, pulse }: Request): Promise<ToolOutput> {
    const args = own().some((tool) => tool.name === name) ? withExactPath(given) : given;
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
      // Pi does not list the tools that `--tools` has left out.
      const described = [...WITH_GUIDELINES.map((define) => define(ctx.cwd)), ...pi.getAllTools()];
      return {
        available: [...byName.values()].map(({ name, description, parameters, constrainedSampling }) => ({
          name,
          description,
          parameters,
          constrainedSampling,
          guidelines: described.findLast((tool) => tool.name === name)?.promptGuidelines,
        })),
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

/** Pi 1.10 turns Unicode spaces into plain ones even in an absolute path, but not in a file URL. */
function withExactPath(args: RunTool["arguments"]): RunTool["arguments"] {
  const path = (args as { path?: unknown } | null)?.path;
  const isAltered = VERSION.startsWith("1.10.") && typeof path === "string" && /(?! )\p{Zs}/u.test(path);
  return isAltered ? { ...(args as object), path: pathToFileURL(path).href } : args;
}

function output(result: AgentToolResult<unknown>, isError: boolean): ToolOutput {
  const exitCode = (result.structuredContent as { exit_code?: unknown } | undefined)?.exit_code;
  return { content: result.content ?? [], isError, exitCode: Number.isInteger(exitCode) ? (exitCode as number) : null };
}
