// Keeps the primary agent's tools in line with what the core offers.
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { OfferedTool } from "../core/protocol.ts";
import type { Ports } from "../core/types.ts";
import type { LentTools } from "./lent-tools.ts";
import { toolRenderers } from "./transcript/renderers.ts";
import type { Digester } from "./transcript/view.ts";

export interface OfferedTools {
  port: Ports["tools.offer"];
  has(name: string): boolean;
}

export function offeredTools(
  pi: ExtensionAPI,
  lent: LentTools,
  digest: Digester,
  mend: (name: string, args: unknown) => unknown,
  executor: (name: string) => ToolDefinition["execute"],
): OfferedTools {
  const registered = new Map<string, OfferedTool>();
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

  const port: OfferedTools["port"] = ({ tools }) => {
    const wanted = new Map(tools.map((tool) => [tool.spec.name, tool]));
    for (const [name, tool] of registered) {
      if (wanted.has(name)) continue;
      // Pi cannot unregister a tool, only hide it.
      register(tool, "hidden");
      registered.delete(name);
    }
    for (const [name, tool] of wanted) {
      if (registered.has(name)) continue;
      // "model-only" keeps other tools from calling ours, but Pi could then not dispatch a step's call either.
      register(tool, tool.isForSteps ? "direct" : "model-only");
      registered.set(name, tool);
    }
    return lent.ofPrimary.getActiveTools().filter((name) => registered.has(name));
  };
  return { port, has: (name) => registered.has(name) };
}
