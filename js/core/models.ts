// Model requests through pi-ai, for the hosts that have it.
import {
  type Api,
  type AssistantMessage,
  cleanupSessionResources,
  getSupportedThinkingLevels,
  isContextOverflow,
  isRetryableAssistantError,
  type Message,
  type Model,
  type Models,
  type SimpleStreamOptions,
} from "@earendil-works/pi-ai";
import type { Complete, Completed, ModelInfo } from "./protocol.ts";
import { watchResponse } from "./provider-response.ts";
import type { Port, Request } from "./types.ts";

/** The smallest thinking budget that each API accepts. */
const LEAST_THINKING_TOKENS: Record<string, number> = { "anthropic-messages": 1024, "bedrock-converse-stream": 1024 };

/** A name without a dot, or with the ending of a home, an office or a tailnet. */
const LOCAL_NAME = /^[\w-]+$|\.(?:localhost|local|lan|internal|home\.arpa|ts\.net)$/;
/** A loopback or private address, or one of the shared range that VPNs use. */
const LOCAL_ADDRESS =
  /^\[(?:::1?\]|fd\w\w:)|^(?:0|127|10|192\.168|172\.(?:1[6-9]|2\d|3[01])|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.[\d.]+$/;

function isLocal(url: string): boolean {
  return URL.canParse(url) && [LOCAL_NAME, LOCAL_ADDRESS].some((pattern) => pattern.test(new URL(url).hostname));
}

export const keyOf = (model?: { provider: string; id: string }) => (model ? `${model.provider}/${model.id}` : "");

/** `connection` has the user's choices on how to reach a provider. */
export async function complete(
  models: Pick<Models, "streamSimple">,
  model: Model<Api> | undefined,
  input: Complete,
  request: Request,
  connection: Pick<SimpleStreamOptions, "transport" | "timeoutMs" | "websocketConnectTimeoutMs"> = {},
): Promise<Completed> {
  if (!model) throw new Error("the model is no longer available");
  const { thinking, thinkingTokens, maxTokens, cacheKey, systemPrompt, tools, messages } = input;
  const { options, seen } = watchResponse(model.api, request.pulse);
  // The core has fitted the request. Given a window, Pi would shrink the reply limit by its own estimate.
  const stream = models.streamSimple(
    { ...model, contextWindow: 0, maxTokens },
    { systemPrompt, tools: tools.length > 0 ? tools : undefined, messages: messages as Message[] },
    {
      ...connection,
      ...options,
      reasoning: thinking === "off" ? undefined : thinking,
      maxTokens,
      thinkingBudgets: {
        minimal: thinkingTokens,
        low: thinkingTokens,
        medium: thinkingTokens,
        high: thinkingTokens,
      },
      maxRetries: 0,
      sessionId: cacheKey,
      disableContinuation: true,
      signal: request.signal,
    },
  );
  for await (const _ of stream) request.pulse();
  const message = await stream.result();
  return {
    message,
    ...seen,
    transient: isRetryableAssistantError(message) || isUnreadable(message),
    overflow: isContextOverflow(message),
    exhausted: isExhausted(message, seen.errorBody),
  };
}

/** A stream that ends inside a chunk fails in the client's JSON parser, whose wording Pi does not know. */
const isUnreadable = ({ errorMessage = "" }: AssistantMessage): boolean =>
  /\bJSON\b|Could not parse/.test(errorMessage);

/** Pi keeps its list of such errors to itself, but they are the only 429s that it does not retry. */
const isExhausted = (message: AssistantMessage, errorBody = ""): boolean =>
  message.stopReason === "error" &&
  !isRetryableAssistantError({ ...message, errorMessage: `429 ${message.errorMessage} ${errorBody}` });

export const keepConnection: Port<"models.keepConnection"> = ({ cacheKey }, { signal }) =>
  new Promise<void>((resolve) => signal.addEventListener("abort", () => resolve())).then(() =>
    cleanupSessionResources(cacheKey),
  );

export function describe(model: Model<Api>): ModelInfo {
  const { provider, id, name = id, contextWindow = 0, maxTokens = 0, compat } = model;
  const takesEffort = compat !== undefined && "forceAdaptiveThinking" in compat && compat.forceAdaptiveThinking;
  return {
    provider,
    id,
    name,
    contextWindow,
    maxTokens,
    thinkingLevels: getSupportedThinkingLevels(model),
    leastThinkingTokens: takesEffort ? 0 : (LEAST_THINKING_TOKENS[model.api] ?? 0),
    isTextOnly: model.input?.includes("image") === false,
    isLocal: isLocal(model.baseUrl),
    inputPrice: model.cost?.input ?? 0,
    prices: [{ inputTokensAbove: 0, ...model.cost }, ...(model.cost?.tiers ?? [])].map(
      ({ inputTokensAbove, input, output, cacheWrite, cacheRead }) => ({
        aboveTokens: inputTokensAbove,
        input,
        output,
        cacheWrite,
        cacheRead,
      }),
    ),
  };
}
