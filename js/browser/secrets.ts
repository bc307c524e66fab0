// Some servers quote what they refuse. This takes a model's credentials out of a reply's reports of errors.
import type { Api, AssistantMessage, Model, Models } from "@earendil-works/pi-ai";
import type { Completed } from "../core/protocol.ts";

/** A shorter credential is a placeholder, such as "none", and may be a word of the message. */
export const SHORTEST_KEY = 8;

export async function withoutKeys(models: Models, model: Model<Api>, completed: Completed): Promise<Completed> {
  const reply = completed.message as AssistantMessage;
  const { errorMessage, diagnostics } = reply;
  if (!errorMessage && !diagnostics && !completed.errorBody) return completed;
  const scrubText = await scrubberFor(models, model);
  const scrub = (_name: string, value: unknown) => (typeof value === "string" ? scrubText(value) : value);
  const reports = JSON.stringify({ errorMessage, diagnostics, errorBody: reworded(completed.errorBody) }, scrub);
  const { errorBody, ...ofReply } = JSON.parse(reports);
  return { ...completed, errorBody, message: { ...reply, ...ofReply } };
}

/** Gives what puts `[key]` in the place of the model's credentials. */
export async function scrubberFor(models: Models, model: Model<Api>): Promise<(text: string) => string> {
  const keys = await keysOf(models, model);
  return (text) => keys.reduce((rest, key) => rest.replaceAll(key, "[key]"), text);
}

/** JSON with the usual escapes, in which a key can be found. A server may write `/` as `\/`. */
function reworded(body: string | undefined): string | undefined {
  try {
    return JSON.stringify(JSON.parse(body ?? ""));
  } catch {
    return undefined;
  }
}

/** A header's name does not tell whether it holds a key, so all count. Longest first, since one may hold another. */
async function keysOf(models: Models, model: Model<Api>): Promise<string[]> {
  const { auth, env } = (await models.getAuth(model).catch(() => undefined)) ?? {};
  const tables = [auth?.headers, model.headers, models.getProvider(model.provider)?.headers, env];
  const values = [
    auth?.apiKey,
    ...tables.flatMap((table) => Object.values(table ?? {})),
    ...[auth?.baseUrl, model.baseUrl].flatMap(inAddress),
  ];
  return values
    .flatMap((value) => (value ? partsOf(value) : []))
    .filter((key) => key.length >= SHORTEST_KEY)
    .flatMap((key) => [key, JSON.stringify(key).slice(1, -1), encodeURIComponent(key.toWellFormed())])
    .sort((a, b) => b.length - a.length);
}

/** A server may quote the token alone, of `Bearer token` or `a=token; b=other`. */
function partsOf(value: string): string[] {
  const words = value.split(/[\s,;"]+/);
  return [value, ...words, ...words.map((word) => word.slice(word.indexOf("=") + 1))];
}

function inAddress(address: string | undefined): string[] {
  if (!address || !URL.canParse(address)) return [];
  const { username, password, search, searchParams } = new URL(address);
  // Decoding and encoding again does not give back what was sent: a `+` becomes a space.
  const asSent = search.split("&").map((pair) => pair.slice(pair.indexOf("=") + 1));
  return [username, password, ...asSent, ...searchParams.values()];
}
