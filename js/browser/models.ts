// The model ports, on the page's providers. Keys are looked up here, and never go to the worker.
import type { Agent } from "@earendil-works/pi-agent-core";
import type { Api, AssistantMessage, Model, Models } from "@earendil-works/pi-ai";
import { complete, describe, keyOf } from "../core/models.ts";
import type { PortGroup } from "../core/types.ts";

/** A shorter one is a placeholder, such as "none", and may be a word of the message. */
const SHORTEST_KEY = 8;

export function modelPorts(
  { state }: Agent,
  models: Models,
  forCore: (reply: AssistantMessage) => AssistantMessage,
): PortGroup<"models"> {
  return {
    async "models.list"() {
      const available = await models.getAvailable();
      const canBeCalled = available.some((model) => model.provider === state.model.provider);
      return {
        available: available.map(describe),
        current: canBeCalled ? describe(state.model) : null,
        thinking: state.thinkingLevel,
      };
    },
    "models.listKnown": () => models.getModels().map(keyOf),
    // An agent keeps no totals. The core has its own record of costs.
    "models.recordUsage": () => {},
    async "models.complete"(input, request) {
      const isCurrent = state.model.provider === input.provider && state.model.id === input.model;
      const model = isCurrent ? state.model : models.getModel(input.provider, input.model);
      const completed = await complete(models, model, input, request);
      const message = forCore(completed.message as AssistantMessage);
      if (!model || !message.errorMessage) return { ...completed, message };
      return {
        ...completed,
        message: { ...message, errorMessage: await withoutKey(models, model, message.errorMessage) },
      };
    },
  };
}

/** Some servers quote the key that they refuse. */
async function withoutKey(models: Models, model: Model<Api>, text: string): Promise<string> {
  const key = (await models.getAuth(model).catch(() => undefined))?.auth.apiKey;
  return key && key.length >= SHORTEST_KEY ? text.replaceAll(key, "[key]") : text;
}
