// Reads the Markdown that models write with marked, within limits that keep odd text from freezing the page.
import { getDefaults, Lexer, type MarkedToken, type Token, Tokenizer } from "marked";

/** marked looks for the end of a span from each mark, so a long run of stray marks would take quadratic time. */
const LONGEST_EMPHASIS = 500;
const LONGEST_LINK = 2500;
/** How deep lists and quotes may be nested. */
const DEEPEST = 16;

class BoundedTokenizer extends Tokenizer {
  /** Without these two, HTML is ordinary text, and the Markdown inside it is still read. */
  override html = () => undefined;
  override tag = () => undefined;

  /** Only stars make emphasis, so that a name such as `__init__.py` keeps its underscores. */
  override emStrong(source: string, masked: string, previous?: string) {
    return source.startsWith("*") ? super.emStrong(...spanWindow(source, masked), previous) : undefined;
  }

  override del(source: string, masked: string, previous?: string) {
    return source.startsWith("~~") ? super.del(...spanWindow(source, masked), previous) : undefined;
  }

  override link(source: string) {
    return super.link(source.slice(0, LONGEST_LINK));
  }
}

/** `source` is the rest of a paragraph, and `masked` is all of it with its code and links blanked out. */
function spanWindow(source: string, masked: string): [source: string, masked: string] {
  return [source.slice(0, LONGEST_EMPHASIS), masked.slice(-source.length).slice(0, LONGEST_EMPHASIS)];
}

class BoundedLexer extends Lexer {
  #depth = 0;

  override blockTokens<Tokens extends Token[]>(source: string, tokens?: Tokens, wasClipped?: boolean): Tokens {
    if (++this.#depth > DEEPEST) throw new RangeError("The Markdown is nested too deeply.");
    const found = super.blockTokens(source, tokens, wasClipped);
    this.#depth--;
    return found as Tokens;
  }
}

/** Nothing if marked cannot read the text. A page's own settings for marked have no effect on it. */
export function markdownTokens(text: string): MarkedToken[] | undefined {
  try {
    return new BoundedLexer({ ...getDefaults(), tokenizer: new BoundedTokenizer() }).lex(text) as MarkedToken[];
  } catch {
    return undefined;
  }
}
