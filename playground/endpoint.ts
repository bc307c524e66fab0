// A provider for one model behind an OpenAI-compatible endpoint.
import type { AssistantMessageEventStream } from "@earendil-works/pi-ai";
import { openAICompletionsApi } from "@earendil-works/pi-ai/api/openai-completions.lazy";
import { createProvider, type Provider } from "@earendil-works/pi-ai/models";
import { explaining, withoutKey } from "./endpoint-faults.ts";

export interface Endpoint {
  url: string;
  model: string;
  key: string;
  contextWindow: number;
}

const ID = "endpoint";
const LONGEST_REPLY = 16_384;

export function endpointProvider({ url, model, key, contextWindow }: Endpoint): Provider {
  const api = openAICompletionsApi();
  const explained = (options?: { fetch?: typeof fetch }) => explaining(options?.fetch ?? fetch, key);
  // An error in the middle of a stream comes with status 200. This sees the reply before its reader does.
  const scrubbed = (stream: AssistantMessageEventStream) => {
    void stream.result().then((reply) => {
      reply.errorMessage &&= withoutKey(reply.errorMessage, key);
    });
    return stream;
  };
  return createProvider({
    id: ID,
    // The client insists on a key, and a server without keys ignores it.
    auth: { apiKey: { name: "API key", resolve: async () => ({ auth: { apiKey: key || "none" } }) } },
    api: {
      stream: (model, context, options) =>
        scrubbed(api.stream(model, context, { ...options, fetch: explained(options) })),
      streamSimple: (model, context, options) =>
        scrubbed(api.streamSimple(model, context, { ...options, fetch: explained(options) })),
    },
    models: [
      {
        id: model,
        name: model,
        api: "openai-completions",
        provider: ID,
        baseUrl: url,
        reasoning: false,
        input: ["text"],
        cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
        contextWindow,
        maxTokens: Math.min(LONGEST_REPLY, contextWindow >> 2),
      },
    ],
  });
}
