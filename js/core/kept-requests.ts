// The last request to a model in each conversation. The core sends only how the next one differs from it
// (`src/host/kept_request.rs`), and ports get whole requests.
import type { Complete, Outgoing } from "./protocol.ts";

/** A message of the core that stands for itself. */
export type WholeMessage = Exclude<Outgoing<unknown>, { type: "forget" }>;

type Content = Pick<Complete, "systemPrompt" | "tools" | "messages">;

interface Difference extends Omit<Complete, "systemPrompt" | "tools"> {
  conversation: number;
  /** Null if it is unchanged, as `tools` is. */
  systemPrompt: string | null;
  tools: Complete["tools"] | null;
  /** How many of the last request's messages come before `messages`. */
  kept: number;
}

export class KeptRequests {
  readonly #byConversation = new Map<number, Content>();

  /** Must see each message of one instance, in order. Returns nothing for one that was only for this. */
  makeWhole(message: Outgoing<unknown>): WholeMessage | undefined {
    if (message.type === "forget") {
      this.#byConversation.delete(message.conversation);
      return undefined;
    }
    if (message.type !== "request" || message.port !== "models.complete") return message;
    const { conversation, systemPrompt, tools, kept, messages, ...settings } = message.input as Difference;
    const content = this.#byConversation.get(conversation) ?? { systemPrompt: "", tools: [], messages: [] };
    this.#byConversation.set(conversation, content);
    content.systemPrompt = systemPrompt ?? content.systemPrompt;
    content.tools = tools ?? content.tools;
    content.messages.length = kept;
    for (const added of messages) content.messages.push(added);
    // A provider may change what it is given, which must not reach the next request.
    return { ...message, input: { ...settings, ...copy(content) } };
  }

  clear(): void {
    this.#byConversation.clear();
  }
}

/** Unlike `structuredClone`, this shares the strings, which are nearly all of a request. */
function copy<Json>(value: Json): Json {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copy) as Json;
  // Spreading makes a key named `__proto__` an own one, which an assignment then treats as any other.
  const members = { ...value };
  for (const key in members) members[key] = copy(members[key]);
  return members;
}
