// What passes between pi-ai and a provider, and is not in the message that pi-ai makes of it.
import type { SimpleStreamOptions } from "@earendil-works/pi-ai";
import type { Completed } from "./protocol.ts";

/** Other APIs may fail a request that brings its own `fetch`, as Bedrock does. */
export const APIS_THAT_TAKE_FETCH = [
  "anthropic-messages",
  "azure-openai-responses",
  "google-generative-ai",
  "google-interactions",
  "google-vertex",
  "mistral-conversations",
  "openai-codex-responses",
  "openai-completions",
  "openai-responses",
  "pi-messages",
];
const MAX_ERROR_CHARACTERS = 20_000;

type Seen = Pick<Completed, "status" | "retryAfter" | "errorBody">;

/** `pulse` is called for any bytes, since keep-alives never become events. `seen` fills as the request goes on. */
export function watchResponse(api: string, pulse: () => void): { options: SimpleStreamOptions; seen: Seen } {
  const seen: Seen = { status: null, retryAfter: null };

  function noteResponse(status: number, header: (name: string) => string | null | undefined): void {
    pulse();
    seen.status = status;
    seen.retryAfter = secondsToWait(header("retry-after-ms"), header("retry-after")) ?? seen.retryAfter;
  }

  const watchedFetch: typeof fetch = async (...request) => {
    const response = await fetch(...request);
    noteResponse(response.status, (name) => response.headers.get(name));
    if (!response.ok) {
      seen.errorBody = (await response.clone().text()).slice(0, MAX_ERROR_CHARACTERS);
      return response;
    }
    const pulsing = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        pulse();
        controller.enqueue(chunk);
      },
    });
    return response.body ? new Response(response.body.pipeThrough(pulsing), response) : response;
  };

  const options: SimpleStreamOptions = {
    fetch: APIS_THAT_TAKE_FETCH.includes(api) ? watchedFetch : undefined,
    onResponse: ({ status, headers }) => noteResponse(status, (name) => headers[name]),
    onProviderStreamEvent(event) {
      pulse();
      const { type, response } = (event ?? {}) as { type?: unknown; response?: unknown };
      if (type === "error") seen.errorBody = JSON.stringify(event);
      if (type === "response.failed")
        seen.errorBody = JSON.stringify({ error: (response as { error?: unknown })?.error });
    },
  };
  return { options, seen };
}

/** `Retry-After` holds seconds or a date. */
function secondsToWait(milliseconds?: string | null, retryAfter?: string | null): string | undefined {
  const readings = [
    Number.parseFloat(milliseconds ?? "") / 1000,
    Number.parseFloat(retryAfter ?? ""),
    (Date.parse(retryAfter ?? "") - Date.now()) / 1000,
  ];
  return readings.find(Number.isFinite)?.toString();
}
