// The manual's pages, and the examples in them.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { CHECKOUT } from "../../scripts/harness/sandbox.ts";

export interface Block {
  language: string;
  /** The word after the language. */
  name: string | undefined;
  text: string;
}

export interface Page {
  file: string;
  /** All but the fenced blocks. */
  prose: string;
  blocks: Block[];
}

export const read = (file: string): string => readFileSync(join(CHECKOUT, file), "utf8").replaceAll("\r\n", "\n");

/** Paths from the checkout, with forward slashes. */
export function filesIn(folder: string, pattern: RegExp): string[] {
  const names = readdirSync(join(CHECKOUT, folder), { recursive: true, encoding: "utf8" });
  return names.filter((name) => pattern.test(name)).map((name) => `${folder}/${name.replaceAll(sep, "/")}`);
}

export function parse(file: string, markdown: string): Page {
  const blocks: Block[] = [];
  const prose = markdown.replace(
    /^ *(`{3,}|~{3,})(.*?)\n(.*?)^ *\1$/gms,
    (_all, _fence, info: string, text: string) => {
      const [language = "", name] = info.split(" ");
      blocks.push({ language, name, text });
      return "";
    },
  );
  return { file, prose, blocks };
}

export const PAGES: Page[] = ["README.md", ...filesIn("docs", /\.md$/)].map((file) => parse(file, read(file)));

/** The text of the fenced block with this name. `tests/sim/harness/manual.rs` has the same for tests in Rust. */
export function example(name: string): string {
  const found = PAGES.flatMap((page) => page.blocks).filter((block) => block.name === name);
  assert.equal(found.length, 1, `the manual must have one example named ${name}`);
  return found[0].text;
}
