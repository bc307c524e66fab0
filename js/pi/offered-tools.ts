// Registers the tools that the core offers with Pi.
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { OfferedTools } from "../core/offered-tools.ts";
import type { OfferedTool } from "../core/protocol.ts";
import type { LentTools } from "./lent-tools.ts";
import { toolRenderers } from "./transcript/renderers.ts";
import type { Digester } from "./transcript/view.ts";

interface ToolHandlers {
  digest: Digester;
  mend(name: string, args: unknown): unknown;
  executor(name: string): ToolDefinition["execute"];
}

export function offeredTools(
  pi: ExtensionAPI,
  lent: LentTools,
  { digest, mend, executor }: ToolHandlers,
): OfferedTools {
  const register = ({ spec, label, snippet }: OfferedTool, exposure: "direct" | "model-only" | "hidden") =>
    pi.registerTool({
      ...spec,
      ...toolRenderers(digest, spec.name),
      label,
      promptSnippet: snippet ?? undefined,
      exposure,
      // Pi checks the arguments against the schema before the core sees them.
      prepareArguments: (args) => mend(spec.name, args),
      prepareLoadout: () => ({ hiddenDeclarations: lent.names() }),
      execute: executor(spec.name),
    });

  return new OfferedTools({
    // "model-only" keeps other tools from calling ours, but Pi could then not dispatch a step's call either.
    add: (tool) => register(tool, tool.isForSteps ? "direct" : "model-only"),
    // Pi cannot unregister a tool, only hide it.
    remove: (tool) => register(tool, "hidden"),
    activeNames: () => lent.ofPrimary.getActiveTools(),
  });
}
