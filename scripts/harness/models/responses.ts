// OpenAI's Responses, also as Codex serves them: encrypted reasoning that its calls are paired with, a cache by
// `prompt_cache_key`, and a socket that holds its last response.
import { PrefixCache, type Segment, tokensOf } from "./cache.ts";
import type { BuiltInModel, FindModel } from "./catalog.ts";
import { openAiErrorBody, openAiFaults } from "./openai-errors.ts";
import { type Failure, invalid, namedFrame, type Protocol, sign, unpaired, writtenCalls } from "./protocol.ts";
import type { Message, Prompt, Usage } from "./script.ts";
import { type Count, FRAME_TOKENS, generate, IMAGE_TOKENS, loadCounter, type Output } from "./tokens.ts";

type Content = string | { type: string; text?: string; image_url?: string }[];

type Item = { id?: string; status?: string } & (
  | { type?: "message"; role: "system" | "developer" | "user" | "assistant"; content: Content }
  | { type: "reasoning"; id: string; summary?: { type: string; text: string }[]; encrypted_content?: string }
  | { type: "function_call"; call_id: string; name: string; arguments: string }
  | { type: "function_call_output"; call_id: string; output: Content }
  | { type: "additional_tools"; tools: { name: string }[] }
  | { type: "configuration_update"; reasoning: { effort: string } }
);

type Body = {
  instructions?: string;
  input: Item[];
  tools?: { name: string }[];
  max_output_tokens?: number;
  reasoning?: { effort?: string };
  prompt_cache_key?: string;
  prompt_cache_options?: { mode?: string };
  previous_response_id?: string;
};

const refuse = (message: string | undefined, code?: string) =>
  invalid(message, { type: "invalid_request_error", code });

export function openAiResponses(findModel: FindModel): Protocol {
  const cache = new PrefixCache();
  /** The last response on each socket, with all the items up to its end. */
  const latest = new Map<number | undefined, { id: string; items: Item[] }>();
  /** The id of the reasoning that came with each call and message, by that item's id. */
  const reasoningIds = new Map<string, string>();
  let lastId = 0;
  const nextId = (kind: string) => `${kind}_${++lastId}`;

  return {
    name: "responses",
    async read(request) {
      const body = request.body as Body;
      const [model, count] = await Promise.all([findModel(request.provider, request.model), loadCounter()]);
      const previousId = body.previous_response_id;
      const held = previousId === undefined ? undefined : latest.get(request.socket);
      if (held?.id !== previousId) {
        const error = { type: "invalid_request_error", code: "previous_response_not_found" };
        return { status: 400, message: `Previous response with id '${previousId}' not found.`, error };
      }
      const items = [...(held?.items ?? []), ...body.input];
      const prompt = promptOf(items, body);
      const segments = segmentsOf(items, body, count);
      const tokens = tokensOf(segments);

      return {
        prompt,
        refusal: model
          ? (brokenReasoning(items, reasoningIds) ?? malformation(prompt) ?? beyondModel(model, prompt, tokens))
          : refuse(`The requested model '${request.model}' does not exist.`, "model_not_found"),
        answer(reply) {
          const output = generate(reply, prompt, model?.reasoning === true && prompt.effort !== "none", count);
          const scope = [request.provider, request.model, body.prompt_cache_key, body.reasoning?.effort];
          const input =
            body.prompt_cache_options?.mode === "explicit"
              ? { input: tokens, cacheRead: 0, cacheWrite: 0 }
              : cache.automatic(scope, segments, Boolean(model?.cost.cacheWrite));
          const usage = { ...input, output: output.outputTokens };
          const made = itemsOf(output, nextId);
          const [first, ...others] = made;
          if (first?.type === "reasoning") for (const item of others) reasoningIds.set(item.id, first.id);
          const id = nextId("resp");
          if (request.socket) latest.set(request.socket, { id, items: [...items, ...made] });
          return { events: eventsOf(id, made, output, usage), usage };
        },
      };
    },
    faults: openAiFaults,
    errorBody: openAiErrorBody,
    frame: namedFrame,
    keepAlive: ": keep-alive\n\n",
  };
}

function read(content: Content): { content: string; images: string[] } {
  if (typeof content === "string") return { content, images: [] };
  return {
    content: content.map((part) => part.text ?? "").join(""),
    images: content.flatMap((part) => part.image_url?.split(",")[1] ?? []),
  };
}

function messageOf(item: Item): Message | undefined {
  switch (item.type) {
    case undefined:
    case "message":
      return { role: item.role === "developer" ? "system" : item.role, ...read(item.content) };
    case "reasoning":
      return { role: "assistant", content: "", thinking: read(item.summary ?? []).content };
    case "function_call":
      return {
        role: "assistant",
        content: "",
        calls: [{ id: item.call_id, name: item.name, arguments: item.arguments }],
      };
    case "function_call_output":
      return { role: "tool", callId: item.call_id, ...read(item.output) };
    default:
      return undefined;
  }
}

function promptOf(items: Item[], body: Body): Prompt {
  const messages: Message[] = body.instructions ? [{ role: "system", content: body.instructions }] : [];
  for (const message of items.flatMap((item) => messageOf(item) ?? [])) {
    const previous = messages.at(-1);
    // One reply is several items.
    if (message.role === "assistant" && previous?.role === "assistant") {
      previous.content += message.content;
      previous.calls = [...(previous.calls ?? []), ...(message.calls ?? [])];
    } else {
      messages.push(message);
    }
  }
  const added = items.flatMap((item) => (item.type === "additional_tools" ? item.tools : []));
  return {
    messages,
    declarations: Object.fromEntries([...(body.tools ?? []), ...added].map((tool) => [tool.name, tool])),
    replyLimit: body.max_output_tokens,
    effort: (items.findLast((item) => item.type === "configuration_update") ?? body).reasoning?.effort,
    cacheKey: body.prompt_cache_key,
    isContinued: body.previous_response_id !== undefined,
  };
}

const encrypted = (id: string) => `gAAAAA${sign(id).replaceAll("+", "-").replaceAll("/", "_")}`;

/** A summary is for people to read, so it may have been changed. */
function brokenReasoning(items: Item[], reasoningIds: Map<string, string>): Failure | undefined {
  const followed = new Set(reasoningIds.values());
  const earlier = new Set<string>();
  for (const [index, item] of items.entries()) {
    if (item.type === "reasoning") {
      if (item.encrypted_content !== encrypted(item.id)) {
        return refuse(`The encrypted content for item ${item.id} could not be verified.`, "invalid_encrypted_content");
      }
      const next = items[index + 1];
      if (followed.has(item.id) && (!next || messageOf(next)?.role !== "assistant")) {
        return refuse(`Item '${item.id}' of type 'reasoning' was provided without its required following item.`);
      }
      earlier.add(item.id);
    }
    const needed = reasoningIds.get(item.id ?? "");
    if (needed && !earlier.has(needed)) {
      return refuse(
        `Item '${item.id}' of type '${item.type}' was provided without its required 'reasoning' item: '${needed}'.`,
      );
    }
  }
  return undefined;
}

function malformation({ messages }: Prompt): Failure | undefined {
  const empty = messages.findIndex(
    ({ role, content, images }) => role === "user" && !content.trim() && !images?.length,
  );
  return refuse(empty < 0 ? unpaired(messages) : `messages[${empty}] is empty`);
}

function beyondModel(model: BuiltInModel, { effort }: Prompt, tokens: number): Failure | undefined {
  if (tokens > model.contextWindow) {
    return refuse("Your input exceeds the context window of this model.", "context_length_exceeded");
  }
  if (effort === undefined || model.efforts.includes(effort)) return undefined;
  return refuse(`Unsupported value: '${effort}' is not supported with the '${model.id}' model.`, "unsupported_value");
}

function segmentsOf(items: Item[], { tools = [], instructions = "" }: Body, count: Count): Segment[] {
  const segmentOf = (item: Item): Segment => {
    const message = messageOf(item);
    if (!message) return { content: item, tokens: count(JSON.stringify(item)) };
    const { content, thinking = "", calls, images = [] } = message;
    const text = content + thinking + (calls ? JSON.stringify(calls) : "");
    return {
      content: item.type === "reasoning" ? item.encrypted_content : message,
      tokens: FRAME_TOKENS + count(text) + images.length * IMAGE_TOKENS,
    };
  };
  const head = JSON.stringify(tools) + instructions;
  return [{ content: head, tokens: count(head) }, ...items.map(segmentOf)];
}

function itemsOf(output: Output, nextId: (kind: string) => string): (Item & { id: string })[] {
  const { thinking, text } = output;
  const items: (Item & { id: string })[] = [];
  if (thinking) {
    const id = nextId("rs");
    const summary = [{ type: "summary_text", text: thinking }];
    items.push({ id, type: "reasoning", summary, encrypted_content: encrypted(id) });
  }
  if (text) {
    const content = [{ type: "output_text", text }];
    items.push({ id: nextId("msg"), type: "message", role: "assistant", content });
  }
  for (const { name, json, isCut } of writtenCalls(output)) {
    const status = isCut ? "incomplete" : "completed";
    items.push({ id: nextId("fc"), type: "function_call", status, call_id: nextId("call"), name, arguments: json });
  }
  return items;
}

function eventsOf(id: string, items: Item[], output: Output, usage: Usage): object[] {
  const itemEvents = items.flatMap((item, output_index) => {
    const events = (emptied: object, type: string, delta: string | undefined) => [
      { type: "response.output_item.added", output_index, item: { ...item, ...emptied } },
      { type, output_index, delta },
      { type: "response.output_item.done", output_index, item },
    ];
    if (item.type === "reasoning") {
      return events({ summary: [] }, "response.reasoning_summary_text.delta", output.thinking);
    }
    if (item.type === "function_call") {
      return events({ arguments: "" }, "response.function_call_arguments.delta", item.arguments);
    }
    return events({ content: [] }, "response.output_text.delta", output.text);
  });
  const status = output.finish ? "incomplete" : "completed";
  const input_tokens = usage.input + usage.cacheRead + usage.cacheWrite;
  const response = {
    id,
    status,
    incomplete_details: output.finish && { reason: "max_output_tokens" },
    output: items,
    usage: {
      input_tokens,
      input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
      output_tokens: usage.output,
      output_tokens_details: { reasoning_tokens: output.reasoningTokens },
      total_tokens: input_tokens + usage.output,
    },
  };
  return [
    { type: "response.created", response: { id, status: "in_progress" } },
    ...itemEvents,
    { type: `response.${status}`, response },
  ];
}
