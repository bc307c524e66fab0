// The manual says nothing that a test does not run, and names nothing that is not there.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { test } from "node:test";
import { CHECKOUT } from "../../scripts/harness/sandbox.ts";
import { filesIn, PAGES, type Page, parse, read } from "./pages.ts";

const captures = (text: string, pattern: RegExp): string[] => [...text.matchAll(pattern)].map((match) => match[1]);
const sources = (folder: string): string =>
  filesIn(folder, /\.(rs|ts|mjs)$/)
    .map(read)
    .join("\n");
const firstCells = (page: string): string[] => captures(read(`docs/reference/${page}.md`), /^\| `(.+?)`/gm);

const INDEX = "docs/reference/README.md";
/** For the README and the guides together, counted as `wc -w` does. */
const MOST_WORDS = 15_000;
const isGuide = (file: string) => !file.startsWith("docs/reference/");

const RUN_BY_TESTS = captures(sources("tests"), /\bexample\("([\w-]+)"\)/g);
const SCRIPTS = Object.keys(JSON.parse(read("package.json")).scripts);
const NPM_LINE = /^(\w+=\S+ +)*npm (start|test|run)\b/;

function unrunBlocks({ blocks }: Page): string[] {
  const isScripts = (text: string) =>
    text
      .trim()
      .split("\n")
      .every((line) => NPM_LINE.test(line));
  return blocks
    .filter(({ language, name, text }) => !(language === "sh" && isScripts(text)) && name !== "diagram")
    .filter(({ name }) => !RUN_BY_TESTS.includes(name))
    .map(({ name, text }) => name ?? text.split("\n")[0]);
}

/** As GitHub makes them. */
function anchorsOf({ prose }: Page): string[] {
  return captures(prose, /^#+ (.+)/gm).map((title) =>
    title
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );
}

function linksOf({ file, prose }: Page): [path: string, anchor?: string][] {
  const local = captures(prose.replace(/`.*?`/g, ""), /\]\((.+?)\)/g).filter((link) => !/^https?:/.test(link));
  return local
    .map((link) => link.split("#"))
    .map(([path, anchor]) => [path ? posix.join(posix.dirname(file), path) : file, anchor]);
}

function brokenLinks(page: Page): string[] {
  const leads = ([path, anchor]: [string, string?]) => {
    const target = [page, ...PAGES].find(({ file }) => file === path);
    return anchor ? target && anchorsOf(target).includes(anchor) : existsSync(join(CHECKOUT, path));
  };
  return linksOf(page).flatMap((link) => (leads(link) ? [] : link.filter(Boolean).join("#")));
}

const COMMANDS = firstCells("commands").map((usage) => usage.replace(/ [<[].*/, ""));
const ALIASES = captures(read("docs/reference/commands.md"), /Also `(.+?)`/g);
/** Pi's own, and the browser's folders. */
const NOT_OURS = ["/new", "/tree", "/reload", "/chalin:1", "/project", "/home", "/proc"];
/** Their next word is a verb, and never a name or a search. */
const TAKE_A_VERB = ["/chalin", "/consult", "/chalin agent", "/chalin web"];
const TOOLS = captures(read("docs/reference/tools.md"), /^## (.+)/gm);
const SETTINGS = firstCells("settings");
const CODE = ["src", "js", "scripts", "evals/observe", "tests"].map(sources).join("\n");

function isCommand(typed: string): boolean {
  const words = typed.replace(/ [<[].*/, "").split(" ");
  const starts = words.map((_, at) => words.slice(0, at + 1).join(" "));
  const known = (start: string) => [...COMMANDS, ...ALIASES, ...NOT_OURS].includes(start);
  return starts.every((start, at) => known(start) || (at > 0 && !TAKE_A_VERB.includes(starts[at - 1])));
}

const isSetting = (key: string) => SETTINGS.some((known) => `${known}.`.startsWith(`${key.replace(/\.\*$/, "")}.`));
const groups = new Set(SETTINGS.filter((key) => key.includes(".")).map((key) => key.split(".")[0]));

/** What a name in backticks looks like, and how to tell that it exists. */
const NAMES: [looks: RegExp, exists: (name: string) => boolean][] = [
  [/^(\/[a-z][\w:-]*(?: .*)?)$/g, isCommand],
  [/\b(chalin_\w+)/g, (name) => TOOLS.includes(name)],
  [new RegExp(`^((?:${[...groups].join("|")})\\.(?!sqlite)[\\w.*]+)(?:$|:)`, "g"), isSetting],
  [/\b((?:PI|CHALIN|ENGRAM|EXA)_[A-Z_]*[A-Z])\b/g, (name) => CODE.includes(name)],
  [/\bnpm run ([\w:]+)/g, (name) => SCRIPTS.includes(name)],
  [
    /^((?:src|js|tests|scripts|docs|evals|examples|playground)\/[\w./-]*)$/g,
    (path) => existsSync(join(CHECKOUT, path)),
  ],
];

function unknownNames({ prose, blocks }: Page): string[] {
  const shell = blocks.filter(({ language }) => language === "sh").map(({ text }) => text);
  return [...captures(prose, /`(.+?)`/g), ...shell].flatMap((span) =>
    NAMES.flatMap(([looks, exists]) => captures(span, looks).filter((name) => !exists(name))),
  );
}

const inAllPages = (check: (page: Page) => string[]) =>
  PAGES.flatMap((page) => check(page).map((fault) => `${page.file}: ${fault}`));

test("a test runs each fenced block", () => {
  assert.deepEqual(inAllPages(unrunBlocks), [], "name the block, and run it: see docs/contributing.md");
});

test("each link leads somewhere", () => {
  assert.deepEqual(inAllPages(brokenLinks), []);
});

test("the README leads to each guide and to the index, and the index to each page of the reference", () => {
  const linkedFrom = (from: string) =>
    PAGES.filter(({ file }) => file === from)
      .flatMap(linksOf)
      .map(([path]) => path);
  const listerOf = (file: string) => (isGuide(file) || file === INDEX ? "README.md" : INDEX);
  const unlisted = PAGES.slice(1).filter(({ file }) => !linkedFrom(listerOf(file)).includes(file));
  assert.deepEqual(
    unlisted.map(({ file }) => `${listerOf(file)} lacks ${file}`),
    [],
  );
});

test("the README and the guides are short enough to be read", () => {
  const guides = PAGES.filter(({ file }) => isGuide(file));
  const words = guides.flatMap(({ file }) => read(file).match(/\S+/g) ?? []).length;
  assert.ok(words <= MOST_WORDS, `They have ${words} words. Move exact rules to docs/reference/.`);
});

test("the commands, tools, settings, variables, scripts and files that it names exist", () => {
  assert.deepEqual(inAllPages(unknownNames), []);
});

test("it names each variable that the core reads", () => {
  const variables = captures(read("src/kernel/config/environment.rs"), /"([A-Z]+_[A-Z_]+)"/g);
  assert.ok(variables.includes("PI_MODE"));
  assert.deepEqual(
    variables.filter((name) => !PAGES.some(({ prose }) => prose.includes(name))),
    [],
  );
});

test("a bad page fails each of those checks", () => {
  const unknown = ["/chalin undoo", "/modes", "chalin_rout", "budget.maxUSD", "src/gone.rs"];
  const lines = [
    "# Here",
    "[a](gone.md), [b](routes.md#gone), [c](#here), [d](routes.md#journals)",
    ...[...unknown, "/chalin undo [run]", "budget.*"].map((name) => `\`${name}\``),
    "```json\n{}\n```\n```text unrun\nx\n```\n```sh\nnpm run gone\n```\n```sh\nnpm test\nmake\n```",
  ];
  const page = parse("docs/bad.md", lines.join("\n"));
  assert.deepEqual(unrunBlocks(page), ["{}", "unrun", "npm test"]);
  assert.deepEqual(brokenLinks(page), ["docs/gone.md", "docs/routes.md#gone"]);
  assert.deepEqual(unknownNames(page), [...unknown, "gone"]);
});
