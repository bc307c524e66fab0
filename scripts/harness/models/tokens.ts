// What a built-in model counts, in a request and in its reply.
import type { Prompt, Reply } from "./script.ts";

export type Count = (text: string) => number;

/** About what a picture of a megapixel costs. */
export const IMAGE_TOKENS = 1_300;
/** What frames a message. */
export const FRAME_TOKENS = 4;

/** The tokenizer is slow to load, so only a request to a built-in model loads it. */
export async function loadCounter(): Promise<Count> {
  const { countTokens } = await import("gpt-tokenizer/encoding/o200k_base");
  return (text) => countTokens(text, { disallowedSpecial: new Set() });
}

export interface Output extends Reply {
  outputTokens: number;
  reasoningTokens: number;
}

/** The reply as the model gives it: with reasoning if it thinks, and within the reply limit. */
export function generate(reply: Reply, prompt: Prompt, thinks: boolean, count: Count): Output {
  const { replyLimit = Number.POSITIVE_INFINITY, messages } = prompt;
  const thinking = thinks ? (reply.thinking ?? `I have read ${messages.length} messages, and know what to do.`) : "";
  const reasoningTokens = thinks ? (reply.reasoningTokens ?? count(thinking)) : 0;
  if (reasoningTokens >= replyLimit) {
    return { thinking, finish: "length", outputTokens: replyLimit, reasoningTokens: replyLimit };
  }
  const written = (reply.text ?? "") + (reply.calls ? JSON.stringify(reply.calls) : "");
  const wanted = reply.outputTokens ?? reasoningTokens + count(written);
  return {
    ...reply,
    thinking,
    finish: wanted > replyLimit ? "length" : reply.finish,
    outputTokens: Math.min(wanted, replyLimit),
    reasoningTokens: Math.min(wanted, reasoningTokens),
  };
}
