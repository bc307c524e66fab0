// Turns what can go wrong with an endpoint into an error that names the address, the cause and the fix.
import { type AssistantMessage, isContextOverflow } from "@earendil-works/pi-ai";
import { SHORTEST_KEY } from "../js/browser/secrets.ts";
import { isListening, isPage, wordsOf } from "../js/browser/server-faults.ts";

const CHANGE = "Change it with the button at the top of the page.";
/** A local server may read a long prompt for minutes before it sends anything. */
const REPLY_MS = 300_000;
const PROBE_MS = 10_000;
const MOST_QUOTED = 500;
const WRONG_ADDRESS = `Check the model's name, and the base URL, which mostly ends in /v1. ${CHANGE}`;
const TOO_LONG = "Start a new conversation, or give the server a larger context window.";
const FIXES: Record<number, string> = {
  401: `Check the API key. ${CHANGE}`,
  403: `Check that the API key may use this model. ${CHANGE}`,
  404: WRONG_ADDRESS,
};

/** The client hides the message of a `fetch` that throws, and shows that of a response. */
const failure = (status: number, message: string, headers?: Headers) =>
  Response.json({ error: { message } }, { status, headers });

/** A `fetch` for the endpoint. Statuses and the server's own words stay, since retries are decided by them. */
export function explaining(send: typeof fetch, key: string, waitMs = REPLY_MS): typeof fetch {
  return async (input, init) => {
    const { origin, pathname } = new URL(input instanceof Request ? input.url : input);
    const address = origin + pathname;
    const silence = `${address} sent nothing for ${waitMs / 1000} seconds. Check that the server is not stuck.`;
    const late = new AbortController();
    const patiently = <Result>(work: Promise<Result>) => {
      const timer = setTimeout(() => late.abort(new Error(silence)), waitMs);
      return work.finally(() => clearTimeout(timer));
    };
    try {
      const signal = AbortSignal.any([late.signal, ...(init?.signal ? [init.signal] : [])]);
      const response = await patiently(send(input, { ...init, signal }));
      if (response.ok && !isPage(response)) return withEachRead(response, patiently);
      const said = isPage(response)
        ? "a web page, and not as a model's API."
        : quoted(await patiently(response.text()), key);
      const message = `${address} answered with ${said} ${fixFor(response, said)}`.trim();
      return failure(response.ok ? 400 : response.status, message, response.headers);
    } catch (error) {
      if (init?.signal?.aborted) throw error;
      if (late.signal.aborted) return failure(408, silence);
      return (await isListening(address, AbortSignal.timeout(PROBE_MS)))
        ? failure(400, `${address} does not allow requests from this page (CORS). Have it allow ${location.origin}.`)
        : failure(503, `${address} cannot be reached. Start the server, or check the base URL. ${CHANGE}`);
    }
  };
}

function fixFor(response: Response, said: string): string {
  if (isContextOverflow({ stopReason: "error", errorMessage: said } as AssistantMessage)) return TOO_LONG;
  const isWrongAddress = isPage(response) && response.status < 500;
  return FIXES[response.status] ?? (isWrongAddress ? WRONG_ADDRESS : "");
}

function withEachRead(response: Response, watch: <Result>(read: Promise<Result>) => Promise<Result>): Response {
  const reader = response.body?.getReader();
  if (!reader) return response;
  const body = new ReadableStream({
    async pull(controller) {
      const { done, value } = await watch(reader.read());
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return new Response(body, response);
}

export const withoutKey = (text: string, key: string): string =>
  key.length >= SHORTEST_KEY ? text.replaceAll(key, "[key]").replaceAll(encodeURIComponent(key), "[key]") : text;

function quoted(body: string, key: string): string {
  const words = withoutKey(wordsOf(body), key).trim();
  return words ? `"${words.slice(0, MOST_QUOTED)}".` : "an error.";
}

/** A failure's message, without the JSON that the client puts around it. */
export function withoutEnvelope(message: string): string {
  const [, status, body] = /^(\d{3}):? (\{.*\})$/s.exec(message) ?? [];
  return body ? `${status} ${wordsOf(body)}` : message;
}
