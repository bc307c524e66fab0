// Tries a model's server for nothing: the provider's client makes a request, which is sent without its prompt.
// So the address, the headers and the key are those of a real one, for any protocol.
import type { Api, Message, Model, Models } from "@earendil-works/pi-ai";
import type { Probed } from "../core/protocol.ts";
import { APIS_THAT_TAKE_FETCH } from "../core/provider-response.ts";
import { messageOf } from "../core/types.ts";
import { scrubberFor } from "./secrets.ts";
import { isListening, isPage, wordsOf } from "./server-faults.ts";

/** Where each protocol has the prompt. */
const PROMPT_MEMBERS = ["messages", "input", "contents"];
/** OpenAI's Responses take no lower limit. */
const LEAST_TOKENS = 16;

export async function probe(models: Models, model: Model<Api>, timeoutMs: number, stop: AbortSignal): Promise<Probed> {
  const scrub = await scrubberFor(models, model);
  const request = await unsentRequest(models, model, stop).catch((error) => {
    throw new Error(scrub(messageOf(error)));
  });
  const body = await request?.json().catch(() => undefined);
  const omitted = PROMPT_MEMBERS.find((member) => body?.[member] !== undefined);
  if (!request || !omitted) return { type: "notSent" };

  const { origin, pathname } = new URL(request.url);
  const address = scrub(origin + pathname);
  const signal = AbortSignal.any([stop, AbortSignal.timeout(timeoutMs)]);
  try {
    const response = await fetch(request, { body: JSON.stringify({ ...body, [omitted]: undefined }), signal });
    // A server that makes a reply out of nothing is not listened to.
    if (response.ok) await response.body?.cancel();
    const message = response.ok || isPage(response) ? "" : scrub(wordsOf(await response.text()));
    return { type: "answered", address, status: response.status, isPage: isPage(response), message, omitted };
  } catch {
    if (await isListening(origin + pathname, signal)) return { type: "blocked", address, origin: location.origin };
    return { type: signal.aborted ? "silent" : "unreachable", address };
  }
}

/** What the model's client would send. It fails if the client does, as for a key that cannot be had. */
async function unsentRequest(models: Models, model: Model<Api>, stop: AbortSignal): Promise<Request | undefined> {
  if (!APIS_THAT_TAKE_FETCH.includes(model.api)) return undefined;
  const caught = new AbortController();
  let request: Request | undefined;
  // A provider may put a `fetch` of its own in place of ours, so the prompt is empty. Google's client refuses that.
  const messages: Message[] = model.api.startsWith("google") ? [{ role: "user", content: ".", timestamp: 0 }] : [];
  const { errorMessage } = await models.completeSimple(
    model,
    { messages },
    {
      maxTokens: LEAST_TOKENS,
      maxRetries: 0,
      transport: "sse",
      signal: AbortSignal.any([stop, caught.signal]),
      async fetch(input, init) {
        request = new Request(input, { ...init, signal: null });
        caught.abort();
        throw caught.signal.reason;
      },
    },
  );
  if (!request && errorMessage) throw new Error(errorMessage);
  return request;
}
