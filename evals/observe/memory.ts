// Facts, duplicates, revisions and noise, through the module's own memory tools on a real store.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Headless, headless, importRecords } from "../../scripts/harness/headless.ts";
import { Sandbox } from "../../scripts/harness/sandbox.ts";
import { say } from "../../scripts/shell.mjs";
import { readCase } from "./cases.ts";
import type { Options } from "./options.ts";
import { retrieval, search } from "./retrieval.ts";

interface Cases {
  facts: { category: string; content: string; question: string }[];
  /** Records on nearby subjects, which no question asks for. */
  bystanders: string[];
  duplicates: string[];
  revisions: { old: string; new: string; question: string }[];
  noise: string[];
}

async function timed<Result>(times: number[], work: () => Promise<Result>): Promise<Result> {
  const began = performance.now();
  const result = await work();
  times.push(performance.now() - began);
  return result;
}

async function series<Item, Result>(
  items: Item[],
  work: (item: Item, at: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const [at, item] of items.entries()) results.push(await work(item, at));
  return results;
}

/** A bad run doubts its facts, rewords its duplicates, never revises, and imports its noise past the guard. */
async function observe(chalin: Headless, sandbox: Sandbox, bad: boolean): Promise<object> {
  const cases: Cases = JSON.parse(readCase("memory", "cases.json"));
  const [searchMs, writeMs]: [number[], number[]] = [[], []];
  const write = async (content: string, more: object = {}): Promise<string> => {
    const args = { category: "project-fact", content, ...more };
    const result = await timed(writeMs, () => chalin.tool("chalin_memory_write", args));
    if (result.isError) throw new Error(result.text);
    return (result.details as { record: { id: string } }).record.id;
  };
  const given = async (question: string, times: number[]): Promise<object> => ({
    recalled: (await chalin.prompt(question)) ?? "",
    found: (await timed(times, () => search(chalin, question))).map(({ content }) => content),
  });
  let exports = 0;
  const size = async (): Promise<number> => {
    const file = `export-${++exports}.jsonl`;
    await chalin.command(`memory export ${file}`);
    const lines = readFileSync(join(sandbox.project, file), "utf8").trim().split("\n");
    return lines.filter((line) => "record" in JSON.parse(line)).length;
  };
  const growth = async (content: string, store: () => Promise<unknown>): Promise<object> => {
    const before = await size();
    await store();
    return { content, added: (await size()) - before };
  };

  say("asking an empty store, and then a full one");
  const without = await series(cases.facts, ({ question }) => given(question, []));
  await series(cases.bystanders, (content) => write(content));
  await series(cases.facts, ({ category, content }) => write(content, { category, confidence: bad ? 0.5 : 0.9 }));
  const facts = await series(cases.facts, async ({ content, question }, at) => ({
    content,
    without: without[at],
    with: await given(question, searchMs),
  }));

  say("writing duplicates, revisions and noise");
  const duplicates = await series(cases.duplicates, (text) =>
    growth(text, () => write(bad ? `Once more: ${text}` : text)),
  );
  const revisions = await series(cases.revisions, async (revision, at) => {
    // Both ways to revise take turns.
    const key = at % 2 === 0 && !bad ? { topicKey: `topic-${at}` } : undefined;
    const id = await write(revision.old, key);
    if (key || bad) await write(revision.new, key);
    else await chalin.tool("chalin_memory_revise", { id, content: revision.new, reason: "It has changed." });
    return { ...revision, given: await given(revision.question, searchMs) };
  });
  const noise = await series(cases.noise, (content) =>
    growth(content, () => (bad ? importRecords(chalin, sandbox, [{ content }]) : write(content))),
  );
  return { facts, duplicates, revisions, noise, searchMs, writeMs };
}

export async function memory(options: Options): Promise<object> {
  const dataSets = options.retrieval || options.words ? await retrieval(!options.words) : [];
  const sandbox = new Sandbox();
  const chalin = await headless(sandbox.project, sandbox.home);
  try {
    return { ...(await observe(chalin, sandbox, options.bad)), retrieval: dataSets };
  } finally {
    await chalin.close();
    sandbox.remove();
  }
}
