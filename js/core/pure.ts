// The parts of the core that need no host. Each rejects bad input with an error that says what is wrong.
import { instantiator } from "./load.ts";
import type { CallTable, CheckedPlan, FittedConversation, ParsedAgent, PromptLayers } from "./protocol.ts";
import { Runtime } from "./runtime.ts";
import type { CallName } from "./types.ts";

export interface Fitted<Message> extends Omit<FittedConversation, "messages"> {
  messages: Message[];
}

export interface Ranked<Item> {
  record: Item;
  /** Above 0 and at most 1. */
  score: number;
}

/** The module counts in 32 bits, and a caller may pass a share of a window, or `Infinity`. */
const whole = (count: number) => (count > 0 ? Math.min(Math.floor(count), 2 ** 31 - 1) : count);

let runtime: Runtime | undefined;

async function call<Name extends CallName>(name: Name, input: CallTable[Name]["input"]) {
  const instantiate = await instantiator();
  runtime ??= new Runtime(instantiate);
  await runtime.started();
  return runtime.callAtOnce(name, input);
}

/**
 * Makes messages in Pi's format fit an estimated number of tokens. The first message and the newest turns
 * stay, a reply and the results of its calls are kept or dropped as one, and every cut is marked.
 */
export async function fitConversation<Message extends { role: string }>(
  messages: readonly Message[],
  tokens: number,
): Promise<Fitted<Message>> {
  return (await call("fitConversation", { messages, tokens: whole(tokens) })) as Fitted<Message>;
}

/** The system prompt that a base, a mode and a profile make together. */
export function composePrompt(layers: PromptLayers): Promise<string> {
  return call("composePrompt", layers);
}

/** Turns the arguments of `chalin_route` into a graph of steps. Whether its agents exist is not checked. */
export function checkPlan(request: unknown): Promise<CheckedPlan> {
  return call("checkPlan", request as CallTable["checkPlan"]["input"]);
}

/** Reads an agent file. Its name stands in for a missing `name`, and tells Copilot's files from others. */
export function parseAgent(fileName: string, text: string): Promise<ParsedAgent> {
  return call("parseAgent", { name: fileName, text });
}

/** Up to 100 records that match the query's words, best first and without near-duplicates, as memory finds them. */
export async function rankRecords<Item extends { content: string }>(
  query: string,
  records: readonly Item[],
  limit = 10,
): Promise<Ranked<Item>[]> {
  if (!Array.isArray(records) || records.some((record) => typeof record?.content !== "string")) {
    throw new TypeError("The records must be a list of objects, each with a string as its `content`.");
  }
  const contents = records.map((record) => record.content);
  const ranked = await call("rankRecords", { query, contents, limit: whole(limit) });
  return ranked.map(([at, score]) => ({ record: records[at] as Item, score }));
}
