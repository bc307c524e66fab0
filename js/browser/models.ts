// The model ports, on the page's providers. Keys are looked up here, and never go to the worker.
import type { Agent } from "@earendil-works/pi-agent-core";
import type { AssistantMessage, Models } from "@earendil-works/pi-ai";
import { complete, describe, keepConnection, keyOf } from "../core/models.ts";
import type { PortGroup } from "../core/types.ts";
import { probe } from "./probe.ts";
import { withoutKeys } from "./secrets.ts";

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
        lacksLogin: true,
      };
    },
    "models.listKnown": () => models.getModels().map(keyOf),
    // An agent keeps no totals. The core has its own record of costs.
    "models.recordUsage": () => {},
    "models.settings": () => ({}),
    "models.keepConnection": keepConnection,
    "models.probe"({ model: key, timeoutMs }, { signal }) {
      const model = [state.model, ...models.getModels()].find((it) => keyOf(it) === key);
      return model ? probe(models, model, timeoutMs, signal) : { type: "notSent" };
    },
    async "models.complete"(input, request) {
      const isCurrent = state.model.provider === input.provider && state.model.id === input.model;
      const model = isCurrent ? state.model : models.getModel(input.provider, input.model);
      const completed = await complete(models, model, input, request);
      const forWorker = { ...completed, message: forCore(completed.message as AssistantMessage) };
      return model ? withoutKeys(models, model, forWorker) : forWorker;
    },
  };
}
