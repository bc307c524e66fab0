// The model ports, on the user's own providers and credentials.
import type { Api, Model } from "@earendil-works/pi-ai";
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { complete, describe, keepConnection } from "../core/models.ts";
import type { ModelInfo } from "../core/protocol.ts";
import type { PortGroup } from "../core/types.ts";

/** The most that a timer takes, and what Pi gives its clients for "no limit". */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

/** There is no probe, since in a terminal the doctor contacts no provider. */
export function modelPorts(pi: ExtensionAPI, ctx: ExtensionContext): Omit<PortGroup<"models">, "models.probe"> {
  function described(model: Model<Api>): ModelInfo {
    const registry = ctx.modelRegistry;
    const hasSubscription =
      registry.isUsingOAuth(model) && registry.getProvider(model.provider)?.auth.oauth?.isSubscription;
    return { ...describe(model), hasSubscription: hasSubscription === true };
  }

  return {
    "models.list": () => ({
      available: ctx.modelRegistry.getAvailable().map(described),
      current: ctx.model && ctx.modelRegistry.hasConfiguredAuth(ctx.model) ? described(ctx.model) : null,
      thinking: pi.getThinkingLevel(),
    }),

    "models.listKnown": () => ctx.modelRegistry.getAll().map(({ provider, id }) => `${provider}/${id}`),

    "models.recordUsage": (record) => pi.appendUsage({ kind: "chalin", ...record }),

    "models.settings"() {
      const { retry, httpIdleTimeoutMs, images, thinkingBudgets } = pi.getSettings();
      const budgets = Object.entries(thinkingBudgets ?? {}).map(([level, tokens]) => [level, count(tokens)]);
      return {
        retriesEnabled: Boolean(retry?.enabled ?? true),
        maxRetries: count(retry?.maxRetries),
        maxClientRetries: count(retry?.provider?.maxRetries),
        firstDelayMs: count(retry?.baseDelayMs),
        longestDelayMs: count(retry?.maxAgentDelayMs),
        longestRequestedDelayMs: count(retry?.provider?.maxRetryDelayMs),
        idleTimeoutMs: count(httpIdleTimeoutMs),
        blocksImages: Boolean(images?.blockImages),
        keepsCacheLong: process.env.PI_CACHE_RETENTION === "long",
        thinkingBudgets: Object.fromEntries(budgets.filter(([, tokens]) => tokens !== undefined)),
      };
    },

    "models.keepConnection": keepConnection,

    "models.complete"(input, request) {
      const { provider, model: id } = input;
      // A model given only on the command line is not in the registry.
      const model =
        ctx.model?.provider === provider && ctx.model.id === id ? ctx.model : ctx.modelRegistry.find(provider, id);
      const { transport = "auto", retry, websocketConnectTimeoutMs } = pi.getSettings();
      return complete(ctx.modelRegistry, model, input, request, {
        transport,
        // The core times out a silent request, so the client must not.
        timeoutMs: count(retry?.provider?.timeoutMs) || NO_TIMEOUT_MS,
        websocketConnectTimeoutMs: count(websocketConnectTimeoutMs),
      });
    },
  };
}

/** Pi hands settings on as they were typed. One that is no number must not make the others unreadable. */
function count(setting: unknown): number | undefined {
  const typed = String(setting).trim().toLowerCase();
  const number = typed === "disabled" ? 0 : Number.parseFloat(typed);
  return number >= 0 ? Math.min(Math.floor(number), NO_TIMEOUT_MS) : undefined;
}
