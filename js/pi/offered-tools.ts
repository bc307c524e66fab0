// Registers the tools that the core offers with Pi.
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { OfferedTools } from "../core/offered-tools.ts";
import type { OfferedTool } from "../core/protocol.ts";
import type { LentTools } from "./lent-tools.ts";
import type { ToolLimits } from "./tool-limits.ts";
import { toolRenderers } from "./transcript/renderers.ts";
import type { Digester } from "./transcript/view.ts";

interface ToolHandlers {
  digest: Digester;
  mend(name: string, args: unknown): unknown;
  executor(name: string): ToolDefinition["execute"];
  isWithinOwnCall: ToolLimits["isWithinOwnCall"];
}

export function offeredTools(
  pi: ExtensionAPI,
  lent: LentTools,
  { digest, mend, executor, isWithinOwnCall }: ToolHandlers,
): OfferedTools {
  const register = (
    { spec, label, snippet, outputSchema }: OfferedTool,
    exposure: "direct" | "model-only" | "hidden",
  ) =>
    pi.registerTool({
      ...spec,
      ...toolRenderers(digest, spec.name),
      label,
      promptSnippet: snippet ?? undefined,
      exposure,
      outputSchema,
      // Pi checks the arguments against the schema before the core sees them.
      prepareArguments: (args) => mend(spec.name, args),
      prepareLoadout: () => ({ hiddenDeclarations: lent.names() }),
      execute: executor(spec.name),
    });

  // A step or an advisor may have another extension's tool that calls tools. It must not start agents that way.
  const forPrimaryOnly = new Set<string>();
  pi.on("tool_call", ({ toolName, parentToolCallId }) =>
    forPrimaryOnly.has(toolName) && parentToolCallId !== undefined && isWithinOwnCall(parentToolCallId)
      ? { block: true, reason: `Only the primary agent can use ${toolName}.` }
      : undefined,
  );

  return new OfferedTools({
    add(tool) {
      if (!tool.isForSteps) forPrimaryOnly.add(tool.spec.name);
      // "model-only" keeps other tools from calling ours, and with them scripts and Pi's dispatch of a step's call.
      register(tool, tool.isForSteps || tool.outputSchema ? "direct" : "model-only");
    },
    // Pi cannot unregister a tool, only hide it.
    remove: (tool) => register(tool, "hidden"),
    activeNames: () => lent.ofPrimary.getActiveTools(),
  });
}
