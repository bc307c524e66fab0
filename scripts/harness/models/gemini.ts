// Google's Gemini API: a thought signature on each reply's first call, and a cache that needs no asking.
import { PrefixCache, type Segment, tokensOf } from "./cache.ts";
import type { BuiltInModel, FindModel } from "./catalog.ts";
import { dataFrame, invalid, type Protocol, sign, unpaired, writtenCalls } from "./protocol.ts";
import type { Message, Prompt, Usage } from "./script.ts";
import { type Count, FRAME_TOKENS, generate, IMAGE_TOKENS, loadCounter, type Output } from "./tokens.ts";

interface Part {
  text?: string;
  thought?: boolean;
  thoughtSignature?: string;
  inlineData?: { data: string };
  functionCall?: { id?: string; name: string; args: object };
  functionResponse?: { id?: string; name: string; response: { output?: string; error?: string }; parts?: Part[] };
}

interface Content {
  role?: "user" | "model";
  parts: Part[];
}

type Body = {
  systemInstruction?: Content;
  contents: Content[];
  tools?: { functionDeclarations: { name: string }[] }[];
  generationConfig?: { maxOutputTokens?: number; thinkingConfig?: { thinkingLevel?: string; thinkingBudget?: number } };
};

const STATUSES: Record<number, string> = {
  400: "INVALID_ARGUMENT",
  401: "UNAUTHENTICATED",
  403: "PERMISSION_DENIED",
  404: "NOT_FOUND",
  429: "RESOURCE_EXHAUSTED",
  503: "UNAVAILABLE",
};

/** What Google documents for a call that another model made. */
const NO_SIGNATURE = "skip_thought_signature_validator";

export function gemini(findModel: FindModel): Protocol {
  const cache = new PrefixCache();
  const signatures = new Set([NO_SIGNATURE]);
  let lastId = 0;

  return {
    name: "gemini",
    async read(request) {
      const body = request.body as Body;
      const [model, count] = await Promise.all([findModel(request.provider, request.model), loadCounter()]);
      const prompt = promptOf(body);
      const segments = segmentsOf(body, count);
      const isForged = ({ thoughtSignature }: Part) => thoughtSignature && !signatures.has(thoughtSignature);
      const forgery = body.contents.some(({ parts }) => parts.some(isForged))
        ? "Corrupted thought signature."
        : undefined;

      return {
        prompt,
        refusal: model
          ? invalid(forgery ?? malformation(body, prompt) ?? beyondModel(model, prompt, tokensOf(segments)))
          : { status: 404, message: `models/${request.model} is not found for API version v1beta.` },
        answer(reply) {
          const output = generate(reply, prompt, model?.reasoning === true && prompt.thinkingBudget !== 0, count);
          const usage = { ...cache.automatic(request.model, segments, false), output: output.outputTokens };
          const signature = output.thinking ? sign(++lastId) : undefined;
          if (signature) signatures.add(signature);
          const parts = partsOf(output, signature, () => `call_${++lastId}`);
          return { events: chunksOf(parts, output, usage), usage };
        },
      };
    },
    faults: (resetsInSeconds) => ({
      rateLimit: { status: 429, message: "Resource has been exhausted (e.g. check quota)." },
      overloaded: { status: 503, message: "The model is overloaded. Please try again later." },
      noCredit: {
        status: 429,
        message: "Your prepayment credits are depleted. Please manage your project and billing.",
      },
      usageLimit: {
        status: 429,
        message: "You exceeded your current quota, please check your plan and billing details.",
        error: {
          details: [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: `${resetsInSeconds}s` }],
        },
      },
      badImage: { status: 400, message: "Unable to process input image. Please retry." },
    }),
    errorBody: ({ status, message, error }) => ({
      error: { code: status, message, status: STATUSES[status] ?? "INTERNAL", ...error },
    }),
    frame: dataFrame,
    keepAlive: ": keep-alive\n\n",
  };
}

const textOf = (parts: Part[]) => parts.map((part) => part.text ?? "").join("");

const imagesOf = (parts: Part[] = []) => parts.flatMap((part) => part.inlineData?.data ?? []);

/** Models before Gemini 3 have no ids, and pair a result with a call by its name and place. */
function messagesOf({ role, parts }: Content): Message[] {
  const results = parts.flatMap((part) => part.functionResponse ?? []);
  const answers = results.map(
    ({ id, name, response, parts }, index): Message => ({
      role: "tool",
      callId: id ?? `${name} ${index}`,
      content: response.output ?? response.error ?? "",
      images: imagesOf(parts),
    }),
  );
  if (results.length === parts.length) return answers;
  const calls = parts.flatMap((part) => part.functionCall ?? []);
  const rest: Message = {
    role: role === "model" ? "assistant" : "user",
    content: textOf(parts.filter((part) => !part.thought)),
    thinking: parts.find((part) => part.thought)?.text,
    calls: calls.map(({ id, name, args }, index) => ({
      id: id ?? `${name} ${index}`,
      name,
      arguments: JSON.stringify(args),
    })),
    images: imagesOf(parts),
  };
  return [...answers, rest];
}

function promptOf({ systemInstruction, contents, tools = [], generationConfig }: Body): Prompt {
  const system: Message[] = systemInstruction ? [{ role: "system", content: textOf(systemInstruction.parts) }] : [];
  const declared = tools.flatMap((tool) => tool.functionDeclarations);
  return {
    messages: [...system, ...contents.flatMap(messagesOf)],
    declarations: Object.fromEntries(declared.map((tool) => [tool.name, tool])),
    replyLimit: generationConfig?.maxOutputTokens,
    effort: generationConfig?.thinkingConfig?.thinkingLevel?.toLowerCase(),
    thinkingBudget: generationConfig?.thinkingConfig?.thinkingBudget,
  };
}

function malformation({ contents }: Body, { messages, effort }: Prompt): string | undefined {
  const isBlank = (part: Part) => part.text?.trim() === "" && !part.thoughtSignature;
  const empty = contents.findIndex(({ parts }) => parts.every(isBlank));
  if (empty >= 0) return `GenerateContentRequest.contents[${empty}].parts: contents.parts must not be empty.`;
  // The models that take an effort need the signatures of all replies since the user last spoke.
  const spoke = contents.findLastIndex(({ role, parts }) => role === "user" && parts.some((part) => part.text));
  const firstCalls = contents.slice(spoke + 1).flatMap(({ parts }) => parts.find((part) => part.functionCall) ?? []);
  const unsigned = firstCalls.find((part) => !part.thoughtSignature)?.functionCall;
  if (unsigned && effort) return `Function call \`${unsigned.name}\` is missing a thought_signature.`;
  return unpaired(messages);
}

function beyondModel(model: BuiltInModel, { effort, thinkingBudget }: Prompt, tokens: number): string | undefined {
  if (tokens > model.contextWindow) {
    return `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${model.contextWindow}).`;
  }
  if (thinkingBudget === 0 && !model.efforts.includes("none")) {
    return "Budget 0 is invalid. This model only works in thinking mode.";
  }
  if (effort === undefined || model.efforts.includes(effort)) return undefined;
  return `Thinking level ${effort.toUpperCase()} is not supported for this model.`;
}

function segmentsOf({ systemInstruction, tools = [], contents }: Body, count: Count): Segment[] {
  const head = textOf(systemInstruction?.parts ?? []) + JSON.stringify(tools);
  const tokensIn = ({ content, thinking = "", calls = [], images = [] }: Message) =>
    FRAME_TOKENS + count(content + thinking + JSON.stringify(calls)) + images.length * IMAGE_TOKENS;
  return [
    { content: head, tokens: count(head) },
    ...contents.flatMap(messagesOf).map((message) => ({ content: message, tokens: tokensIn(message) })),
  ];
}

/** The signature is on the first call, or without calls on the last part. */
function partsOf(output: Output, signature: string | undefined, nextId: () => string): Part[] {
  const parts: Part[] = [];
  if (output.thinking) parts.push({ text: output.thinking, thought: true });
  if (output.text) parts.push({ text: output.text });
  for (const { name, args, isCut } of writtenCalls(output)) {
    if (!isCut) parts.push({ functionCall: { id: nextId(), name, args } });
  }
  const signed = parts.find((part) => part.functionCall) ?? parts.at(-1);
  if (signed) signed.thoughtSignature = signature;
  return parts;
}

function chunksOf(parts: Part[], output: Output, usage: Usage): object[] {
  const usageMetadata = {
    promptTokenCount: usage.input + usage.cacheRead,
    cachedContentTokenCount: usage.cacheRead,
    candidatesTokenCount: usage.output - output.reasoningTokens,
    thoughtsTokenCount: output.reasoningTokens,
    totalTokenCount: usage.input + usage.cacheRead + usage.output,
  };
  return [
    ...parts.map((part) => ({ candidates: [{ content: { role: "model", parts: [part] } }] })),
    { candidates: [{ finishReason: output.finish ? "MAX_TOKENS" : "STOP" }], usageMetadata },
  ];
}
