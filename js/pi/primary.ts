// The ports for the primary agent's prompt, model and tools.
import type {
  BuildSystemPromptOptions,
  ExtensionAPI,
  ExtensionCommandContext,
  ExtensionContext,
} from "@earendil-works/pi-coding-agent";
import { keyOf } from "../core/models.ts";
import type { RenderPrompt, Thinking } from "../core/protocol.ts";
import type { PortGroup, Ports } from "../core/types.ts";
import type { ToolRegistry } from "./lent-tools.ts";

export function primaryPorts(
  pi: ExtensionAPI,
  registry: ToolRegistry,
  ctx: ExtensionContext,
): Omit<PortGroup<"primary">, "primary.runCall"> {
  return {
    ...renderPort(ctx),
    "primary.sendPrompt": ({ text }) => void pi.sendUserMessage(text, { deliverAs: "followUp" }),
    "primary.isBusy": () => !ctx.isIdle(),
    "primary.waitUntilIdle": () => (ctx as ExtensionCommandContext).waitForIdle(),
    async "primary.configure"({ model, thinking, tools }) {
      const other = model !== keyOf(ctx.model) && ctx.modelRegistry.getAvailable().find((it) => keyOf(it) === model);
      if (other) await pi.setModel(other);
      if (thinking) pi.setThinkingLevel(thinking);
      if (tools && String(tools.toSorted()) !== String(registry.getActiveTools().toSorted()))
        registry.setActiveTools(tools);

      const all = registry.getAllTools().filter((tool) => tool.exposure !== "hidden");
      const declared = all.filter((tool) => ["direct", "model-only"].includes(tool.exposure ?? "direct"));
      const branch = ctx.sessionManager.buildSessionProjection();
      return {
        model: keyOf(ctx.model),
        thinking: pi.getThinkingLevel(),
        activeTools: registry.getActiveTools(),
        allTools: all.map((tool) => tool.name),
        extensionTools: declared.filter((tool) => tool.sourceInfo.source !== "builtin").map((tool) => tool.name),
        branchModel: branch.model && `${branch.model.provider}/${branch.model.modelId}`,
        branchThinking: branch.thinkingLevel as Thinking,
      };
    },
  };
}

/** `ofRun` is the options object of a run that is starting. */
export function renderPort(
  ctx: ExtensionContext,
  ofRun?: BuildSystemPromptOptions,
): Pick<Ports, "primary.renderPrompt"> {
  return {
    "primary.renderPrompt": (layers) =>
      render(ctx, ofRun ?? (ctx as ExtensionCommandContext).getSystemPromptOptions(), layers),
  };
}

/**
 * Pi does not export its renderer. But it renders from the options that it shows to extensions, so
 * they are changed for the moment of one rendering.
 */
export function render(ctx: ExtensionContext, options: BuildSystemPromptOptions, layers: RenderPrompt): string {
  const { customPrompt, sections, forceSystemPrompt } = options;
  const changed = { customPrompt: layers.base ?? customPrompt, sections: { ...sections, ...layers.sections } };
  Object.assign(options, changed, { forceSystemPrompt: undefined });
  try {
    return ctx.getSystemPrompt();
  } finally {
    Object.assign(options, { customPrompt, sections, forceSystemPrompt });
  }
}
