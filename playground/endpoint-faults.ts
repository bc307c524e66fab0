// Turns what can go wrong with an endpoint into an error that names the address, the cause and the fix.

const CHANGE = "Change it with the button at the top of the page.";
/** A local server may read a long prompt for minutes before it sends anything. */
const REPLY_MS = 300_000;
const PROBE_MS = 10_000;
const MOST_QUOTED = 500;
const FIXES: Record<number, string> = {
  401: `Check the API key. ${CHANGE}`,
  403: `Check that the API key may use this model. ${CHANGE}`,
  404: `Check the model's name, and the base URL, which mostly ends in /v1. ${CHANGE}`,
};

/** The client hides the message of a `fetch` that throws, and shows that of a response. */
const failure = (status: number, message: string, headers?: Headers) =>
  Response.json({ error: { message } }, { status, headers });

/** A `fetch` for the endpoint. Statuses and the server's own words stay, since retries are decided by them. */
export function explaining(send: typeof fetch, key: string, waitMs = REPLY_MS): typeof fetch {
  return async (input, init) => {
    const { origin, pathname } = new URL(input instanceof Request ? input.url : input);
    const address = origin + pathname;
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), waitMs);
    try {
      const signal = AbortSignal.any([late.signal, ...(init?.signal ? [init.signal] : [])]);
      const response = await send(input, { ...init, signal });
      const isPage = response.headers.get("content-type")?.includes("text/html");
      if (response.ok && !isPage) return response;
      const said = isPage ? "a web page, and not as a model's API." : quoted(await response.text(), key);
      const fix = FIXES[response.status] ?? (isPage && response.status < 500 ? FIXES[404] : "");
      const message = `${address} answered with ${said} ${fix}`.trim();
      return failure(response.ok ? 400 : response.status, message, response.headers);
    } catch (error) {
      if (init?.signal?.aborted) throw error;
      if (late.signal.aborted) {
        return failure(
          408,
          `${address} sent nothing for ${waitMs / 1000} seconds. Check that the server is not stuck.`,
        );
      }
      return (await isListening(address))
        ? failure(400, `${address} does not allow requests from this page (CORS). Have it allow ${location.origin}.`)
        : failure(503, `${address} cannot be reached. Start the server, or check the base URL. ${CHANGE}`);
    } finally {
      clearTimeout(timer);
    }
  };
}

/** A browser fails alike for a dead server and for one without CORS. A request whose answer is not read tells them apart. */
function isListening(address: string): Promise<boolean> {
  return fetch(address, { method: "HEAD", mode: "no-cors", signal: AbortSignal.timeout(PROBE_MS) }).then(
    () => true,
    () => false,
  );
}

function quoted(body: string, key: string): string {
  const words = wordsOf(body);
  const safe = key ? words.replaceAll(key, "[key]").replaceAll(encodeURIComponent(key), "[key]") : words;
  return safe.trim() ? `"${safe.trim().slice(0, MOST_QUOTED)}".` : "an error.";
}

function wordsOf(body: string): string {
  try {
    const json = JSON.parse(body);
    const said = [json.error?.message, json.error, json.message, json.detail].find((it) => typeof it === "string");
    return said ?? JSON.stringify(json);
  } catch {
    return body;
  }
}

/** A failure's message, without the JSON that the client puts around it. */
export function withoutEnvelope(message: string): string {
  const [, status, body] = /^(\d{3}):? (\{.*\})$/s.exec(message) ?? [];
  return body ? `${status} ${wordsOf(body)}` : message;
}
