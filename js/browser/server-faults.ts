// Reads what little a page can see of a server that fails.

export const isPage = ({ headers }: Response): boolean => headers.get("content-type")?.includes("text/html") === true;

/** A browser fails alike for a dead server and for one without CORS. A request whose answer is not read tells them apart. */
export function isListening(address: string, signal: AbortSignal): Promise<boolean> {
  return fetch(address, { method: "HEAD", mode: "no-cors", signal }).then(
    () => true,
    () => false,
  );
}

/** The message in the body of an error. */
export function wordsOf(body: string): string {
  try {
    const json = JSON.parse(body);
    const said = [json.error?.message, json.error, json.message, json.detail].find((it) => typeof it === "string");
    return said ?? JSON.stringify(json);
  } catch {
    return body;
  }
}
