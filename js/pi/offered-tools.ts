// Keeps the primary agent's tools in line with what the core offers.
import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import type { OfferedTool } from "../core/protocol.ts";
import type { Ports } from "../core/types.ts";
import { toolRenderers } from "./transcript/renderers.ts";
import type { Digester } from "./transcript/view.ts";

export function offerPort(
  pi: ExtensionAPI,
  digest: Digester,
  mend: (name: string, args: unknown) => unknown,
  executor: (name: string) => ToolDefinition["execute"],
): Ports["tools.offer"] {
  const registered = new Map<string, OfferedTool>();
  const register = ({ spec, label, snippet }: OfferedTool, exposure: "model-only" | "hidden") =>
    pi.registerTool({
      ...spec,
      ...toolRenderers(digest, spec.name),
      label,
      promptSnippet: snippet ?? undefined,
      exposure,
      // Pi checks the arguments against the schema before the core sees them.
      prepareArguments: (args) => mend(spec.name, args),
      execute: executor(spec.name),
    });

  return ({ tools }) => {
    const wanted = new Map(tools.map((tool) => [tool.spec.name, tool]));
    for (const [name, tool] of registered) {
      if (wanted.has(name)) continue;
      // Pi cannot unregister a tool, only hide it.
      register(tool, "hidden");
      registered.delete(name);
    }
    for (const [name, tool] of wanted) {
      if (registered.has(name)) continue;
      // "model-only" keeps other tools, and so any step, from calling ours.
      register(tool, "model-only");
      registered.set(name, tool);
    }
    return pi.getActiveTools().filter((name) => registered.has(name));
  };
}
