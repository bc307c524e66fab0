// A provider's prefix cache. Its entries never expire, so a miss always means that the prompt changed.
import { createHash } from "node:crypto";
import type { Usage } from "./script.ts";

/** A piece of a prompt, at whose end a cached prefix may end. */
export interface Segment {
  /** All that must be the same for a hit, as a JSON value. */
  content: unknown;
  tokens: number;
  /** Whether it has Anthropic's `cache_control`. */
  isMarked?: boolean;
}

export type InputUsage = Omit<Usage, "output">;

interface Prefix {
  hash: string;
  tokens: number;
}

/** A shorter prefix is not cached. */
const LEAST_TOKENS = 1024;
/** How many blocks Anthropic looks back from a mark for an earlier entry. */
const LOOK_BACK = 20;

export const tokensOf = (segments: Segment[]): number => segments.reduce((sum, { tokens }) => sum + tokens, 0);

export class PrefixCache {
  readonly #hashes = new Set<string>();

  /** Anthropic's kind, which is written only at marks. Requests share entries if they have the same `scope`. */
  atMarks(scope: unknown, segments: Segment[]): InputUsage {
    const prefixes = prefixesOf(scope, segments);
    const marks = segments.flatMap((segment, index) => (segment.isMarked ? [index] : []));
    const sought = prefixes.filter((_, index) => marks.some((mark) => index <= mark && index > mark - LOOK_BACK));
    const marked = prefixes.filter((_, index) => marks.includes(index));
    return this.#bill(tokensOf(segments), sought, marked);
  }

  /** OpenAI's and Google's kind, which keeps every prefix. */
  automatic(scope: unknown, segments: Segment[], billsWrites: boolean): InputUsage {
    const prefixes = prefixesOf(scope, segments);
    const usage = this.#bill(tokensOf(segments), prefixes, prefixes);
    return billsWrites ? usage : { ...usage, input: usage.input + usage.cacheWrite, cacheWrite: 0 };
  }

  #bill(total: number, sought: Prefix[], offered: Prefix[]): InputUsage {
    const cacheRead = sought.findLast(({ hash }) => this.#hashes.has(hash))?.tokens ?? 0;
    const stored = offered.filter(({ tokens }) => tokens >= LEAST_TOKENS);
    for (const { hash } of stored) this.#hashes.add(hash);
    const cacheWrite = (stored.at(-1)?.tokens ?? 0) - cacheRead;
    return { input: total - cacheRead - cacheWrite, cacheRead, cacheWrite };
  }
}

function prefixesOf(scope: unknown, segments: Segment[]): Prefix[] {
  const hash = createHash("sha256").update(JSON.stringify(scope));
  let tokens = 0;
  return segments.map((segment) => {
    tokens += segment.tokens;
    return { hash: hash.update(JSON.stringify(segment.content)).copy().digest("hex"), tokens };
  });
}
