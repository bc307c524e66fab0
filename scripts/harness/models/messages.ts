// Anthropic's Messages, at Anthropic and at a gateway: threads, marked cache entries, and thinking that is signed
// together with everything before it.
import { createHash } from "node:crypto";
import { PrefixCache, type Segment, tokensOf } from "./cache.ts";
import type { BuiltInModel, FindModel } from "./catalog.ts";
import { type Failure, invalid, namedFrame, type Protocol, sign, unpaired, writtenCalls } from "./protocol.ts";
import type { Message, Prompt, Usage } from "./script.ts";
import { type Count, FRAME_TOKENS, generate, IMAGE_TOKENS, loadCounter, type Output } from "./tokens.ts";

interface Tool {
  name: string;
  defer_loading?: boolean;
  cache_control?: object;
}

type Block = { cache_control?: object } & (
  | { type: "text"; text: string }
  | { type: "image"; source: { data: string } }
  | { type: "thinking"; thinking: string; signature: string }
  | { type: "tool_use"; id: string; name: string; input: object }
  | { type: "tool_result"; tool_use_id: string; content?: string | Block[] }
  | { type: "tool_addition"; tool: { definition: Tool } }
  | { type: "tool_removal"; tool: { name: string } }
);

interface Turn<Content = Block[]> {
  role: "system" | "user" | "assistant";
  content: Content;
  output_config?: { effort: string };
}

type Body = {
  max_tokens: number;
  system?: string | Block[];
  tools?: Tool[];
  messages: Turn<string | Block[]>[];
  thinking?: { type: string; budget_tokens?: number; block_binding?: { prefix_mismatch_behavior: string } };
  output_config?: { effort: string };
  thread?: { type: "create" | "continue"; previous_message_id?: string };
};

interface Conversation {
  tools: Tool[];
  system: Block[];
  turns: Turn[];
}

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  413: "request_too_large",
  429: "rate_limit_error",
  529: "overloaded_error",
};

export function anthropicMessages(findModel: FindModel): Protocol {
  const cache = new PrefixCache();
  /** By the id of the reply that may be continued, once. */
  const threads = new Map<string, Conversation>();
  let lastId = 0;
  const nextId = (kind: string) => `${kind}_${++lastId}`;

  return {
    name: "messages",
    async read(request) {
      const body = request.body as Body;
      const [model, count] = await Promise.all([findModel(request.provider, request.model), loadCounter()]);
      const previousId = body.thread?.previous_message_id;
      const held = threads.get(previousId ?? "");
      if (previousId && !threads.delete(previousId)) {
        return { status: 404, message: "No such thread.", error: { details: { error_code: "thread_not_found" } } };
      }
      const added = body.messages.map((turn) => ({ ...turn, content: blocksOf(turn.content) }));
      const sent = held
        ? { ...held, turns: [...held.turns, ...added] }
        : { tools: body.tools ?? [], system: blocksOf(body.system), turns: added };
      const { kept, history, flaw, dropped } = verifyThinking(sent, body, model);
      const prompt = { ...promptOf(sent, body), isContinued: held !== undefined, droppedThinking: dropped.length };
      const segments = segmentsOf(kept, body, count);

      return {
        prompt,
        refusal: model
          ? invalid(flaw ?? malformation(sent, prompt) ?? beyondModel(model, body, prompt, tokensOf(segments)))
          : { status: 404, message: `model: ${request.model}` },
        answer(reply) {
          const thinks = body.thinking ? body.thinking.type !== "disabled" : !model?.efforts.includes("none");
          const output = generate(reply, prompt, thinks, count);
          const usage = { ...cache.atMarks([request.provider, request.model], segments), output: output.outputTokens };
          const content = contentOf(output, history, nextId);
          const id = nextId("msg");
          // Only the client knows what it makes of half a call, so that reply cannot be continued.
          if (body.thread && !output.finish) {
            const turns = sent.turns.map((turn) => ({ ...turn, content: turn.content.map(unmarked) }));
            threads.set(id, { ...sent, turns: [...turns, { role: "assistant", content }] });
          }
          const message = { id, model: request.model, input_transformations: dropped };
          return { events: eventsOf(message, content, output, usage), usage };
        },
      };
    },
    faults: (resetsInSeconds) => ({
      rateLimit: { status: 429, message: "This request would exceed your organization's rate limit." },
      overloaded: { status: 529, message: "Overloaded" },
      noCredit: {
        status: 400,
        message:
          "Your credit balance is too low to access the Anthropic API. Please go to Plans & Billing to upgrade or purchase credits.",
      },
      usageLimit: {
        status: 429,
        message: "This request would exceed your account's rate limit. Please try again later.",
        headers: { "retry-after": `${resetsInSeconds}` },
      },
      badImage: { status: 400, message: "Could not process image" },
    }),
    errorBody: ({ status, message, error }: Failure) => ({
      type: "error",
      error: { type: ERROR_TYPES[status] ?? "api_error", message, ...error },
    }),
    frame: namedFrame,
    keepAlive: namedFrame({ type: "ping" }),
  };
}

const blocksOf = (content: string | Block[] = []): Block[] =>
  typeof content === "string" ? [{ type: "text", text: content }] : content;

const unmarked = <Part extends Block | Tool>(part: Part): Part => ({ ...part, cache_control: undefined });

const textOf = (blocks: Block[]) => blocks.map((block) => (block.type === "text" ? block.text : "")).join("");

const imagesOf = (blocks: Block[]) => blocks.flatMap((block) => (block.type === "image" ? block.source.data : []));

function messagesOf({ role, content }: Turn): Message[] {
  const results = content.filter((block) => block.type === "tool_result");
  const answers = results.map((result): Message => {
    const blocks = blocksOf(result.content);
    return { role: "tool", callId: result.tool_use_id, content: textOf(blocks), images: imagesOf(blocks) };
  });
  if (results.length === content.length) return answers;
  const calls = content.filter((block) => block.type === "tool_use");
  const rest = {
    role,
    content: textOf(content),
    thinking: content.find((block) => block.type === "thinking")?.thinking,
    calls: calls.map(({ id, name, input }) => ({ id, name, arguments: JSON.stringify(input) })),
    images: imagesOf(content),
  };
  return [...answers, rest];
}

function promptOf({ tools, system, turns }: Conversation, body: Body): Prompt {
  const declared = new Map(tools.filter((tool) => !tool.defer_loading).map((tool) => [tool.name, tool]));
  for (const block of turns.flatMap((turn) => turn.content)) {
    if (block.type === "tool_addition") declared.set(block.tool.definition.name, block.tool.definition);
    if (block.type === "tool_removal") declared.delete(block.tool.name);
  }
  return {
    messages: [{ role: "system" as const, content: system }, ...turns].flatMap(messagesOf),
    declarations: Object.fromEntries(declared),
    replyLimit: body.max_tokens,
    effort: (turns.findLast((turn) => turn.output_config) ?? body).output_config?.effort,
    thinkingBudget: body.thinking?.budget_tokens,
  };
}

/** A signature has two halves of this length: one for the thinking's text, and one for its history. */
const HALF_SIGNATURE = sign().length;

/**
 * Gives the conversation without the thinking that `drop_block` lets go, and the hash of that history, to which the
 * next thinking is bound.
 */
function verifyThinking(sent: Conversation, body: Body, model: BuiltInModel | undefined) {
  const mayDrop = body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block";
  const hash = createHash("sha256").update(JSON.stringify([sent.tools.map(unmarked), sent.system.map(unmarked)]));
  const dropped: object[] = [];
  let flaw: string | undefined;
  const turns = sent.turns.map((turn, turnIndex) => {
    const history = sign(hash.copy().digest("hex"));
    const content = turn.content.filter((block, index) => {
      if (block.type !== "thinking") return true;
      const path = `messages.${turnIndex}.content.${index}`;
      const refusal = `${path}: Invalid \`signature\` in \`thinking\` block.`;
      if (!block.signature.startsWith(sign(block.thinking))) flaw ??= refusal;
      if (!model?.bindsThinking || block.signature.slice(HALF_SIGNATURE) === history) return true;
      if (mayDrop) dropped.push({ type: "thinking_dropped", path, reason: "prefix_binding_mismatch" });
      else flaw ??= `${refusal} The block is bound to a different conversation.`;
      return false;
    });
    hash.update(JSON.stringify([turn.role, turn.output_config, content.map(unmarked)]));
    return { ...turn, content };
  });
  return { kept: { ...sent, turns }, history: sign(hash.digest("hex")), flaw, dropped };
}

function malformation({ turns }: Conversation, { messages }: Prompt): string | undefined {
  const isBlank = (block: Block) => block.type === "text" && !block.text.trim();
  const empty = turns.findIndex((turn) => !turn.output_config && (!turn.content.length || turn.content.some(isBlank)));
  return empty < 0 ? unpaired(messages) : `messages.${empty}: all messages must have non-empty content`;
}

function beyondModel(model: BuiltInModel, body: Body, prompt: Prompt, tokens: number): string | undefined {
  const { effort, thinkingBudget } = prompt;
  if (tokens > model.contextWindow) return `prompt is too long: ${tokens} tokens > ${model.contextWindow} maximum`;
  if (body.max_tokens > model.maxTokens) {
    return `max_tokens: ${body.max_tokens} > ${model.maxTokens}, which is the maximum allowed number of output tokens`;
  }
  if (thinkingBudget !== undefined && (thinkingBudget < 1024 || thinkingBudget >= body.max_tokens)) {
    return "thinking.enabled.budget_tokens: must be at least 1024, and less than `max_tokens`";
  }
  if (body.thinking?.type === "disabled" && !model.efforts.includes("none")) {
    return '"thinking.type.disabled" is not supported for this model.';
  }
  // These two are in Pi's scale of levels, but in no Claude's.
  const efforts = model.efforts.filter((level) => level !== "none" && level !== "minimal");
  if (effort !== undefined && !efforts.includes(effort)) return `This model does not support effort level '${effort}'.`;
  return undefined;
}

function tokensIn(block: Block, count: Count): number {
  switch (block.type) {
    case "text":
      return count(block.text);
    case "thinking":
      return count(block.thinking);
    case "image":
      return IMAGE_TOKENS;
    case "tool_result":
      return blocksOf(block.content).reduce((sum, part) => sum + tokensIn(part, count), 0);
    default:
      return count(JSON.stringify(unmarked(block)));
  }
}

/** The thinking settings come after the system prompt, so a change of them misses only the cached messages. */
function segmentsOf({ tools, system, turns }: Conversation, body: Body, count: Count): Segment[] {
  const segment = (place: unknown, part: Block | Tool, tokens: number): Segment => ({
    content: [place, unmarked(part)],
    tokens: tokens + FRAME_TOKENS,
    isMarked: part.cache_control !== undefined,
  });
  return [
    ...tools.map((tool) => segment("tool", tool, count(JSON.stringify(unmarked(tool))))),
    ...system.map((block) => segment("system", block, tokensIn(block, count))),
    { content: [body.thinking?.type, body.thinking?.budget_tokens, body.output_config], tokens: 0 },
    ...turns.flatMap(({ role, content, output_config }) => [
      ...(output_config ? [{ content: output_config, tokens: 0 }] : []),
      ...content.map((block) => segment(role, block, tokensIn(block, count))),
    ]),
  ];
}

function contentOf({ thinking, text, calls = [] }: Output, history: string, nextId: (kind: string) => string) {
  const content: Block[] = [];
  if (thinking) content.push({ type: "thinking", thinking, signature: sign(thinking) + history });
  if (text) content.push({ type: "text", text });
  for (const [name, input] of calls) content.push({ type: "tool_use", id: nextId("toolu"), name, input });
  return content;
}

function eventsOf(message: object, content: Block[], output: Output, usage: Usage): object[] {
  const calls = writtenCalls(output);
  const blockEvents = content.flatMap((block, index) => {
    const events = (content_block: object, ...deltas: object[]) => [
      { type: "content_block_start", index, content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ];
    if (block.type === "text") return events({ type: "text", text: "" }, { type: "text_delta", text: block.text });
    if (block.type === "thinking") {
      return events(
        { type: "thinking", thinking: "", signature: "" },
        { type: "thinking_delta", thinking: block.thinking },
        { type: "signature_delta", signature: block.signature },
      );
    }
    // The calls are the last blocks.
    const partial_json = calls.at(index - content.length)?.json;
    return events({ ...block, input: {} }, { type: "input_json_delta", partial_json });
  });
  const input = {
    input_tokens: usage.input,
    cache_read_input_tokens: usage.cacheRead,
    cache_creation_input_tokens: usage.cacheWrite,
  };
  const ended = calls.length > 0 ? "tool_use" : "end_turn";
  return [
    { type: "message_start", message: { ...message, role: "assistant", usage: { ...input, output_tokens: 1 } } },
    ...blockEvents,
    {
      type: "message_delta",
      delta: { stop_reason: output.finish ? "max_tokens" : ended },
      usage: { output_tokens: usage.output, output_tokens_details: { thinking_tokens: output.reasoningTokens } },
    },
    { type: "message_stop" },
  ];
}
