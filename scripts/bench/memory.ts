// Memory at three sizes. Chalin is timed through its whole tool call, with loading the settings,
// locking and ranking. node:sqlite runs only the same statements, on a copy of the same file.
import * as fs from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { headless, importRecords } from "../harness/headless.ts";
import { Sandbox } from "../harness/sandbox.ts";
import { cachedPackage } from "../setup.mjs";
import { judge, median, time } from "./figures.ts";

const SIZES = [1_000, 10_000, 100_000];
const [WARM_UP, SAMPLES, WHOLE_FILE_SAMPLES] = [30, 101, 5];
const VOCABULARY = 20_000;

interface SqlJs {
  Database: new (
    bytes: Uint8Array,
  ) => { run(sql: string, values: unknown[]): void; export(): Uint8Array; close(): void };
}

let seed = 1;
/** Words that no stemmer changes, a few common and most rare, as in real text. */
function words(count: number): string[] {
  return Array.from({ length: count }, () => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    const rank = Math.floor(20 * (VOCABULARY / 20) ** (seed / 2 ** 32));
    return `k${[...rank.toString(8)].map((digit) => "bdfgmnpv"[Number(digit)]).join("o")}x`;
  });
}

/** The medians of two ways of doing the same, taking turns. */
async function compare(length: number, ...ways: ((input: string[]) => unknown)[]): Promise<number[]> {
  const times = ways.map((): number[] => []);
  for (let sample = 0; sample < WARM_UP + SAMPLES; sample++) {
    const input = words(length);
    for (const [at, way] of ways.entries()) times[at]?.push(await time(() => way(input)));
  }
  return times.map((own) => median(own.slice(WARM_UP)));
}

function nativeStore(file: string) {
  const db = new DatabaseSync(file);
  const statements = new Map<string, ReturnType<typeof db.prepare>>();
  const all = (sql: string, ...values: (string | number)[]) => {
    if (!statements.has(sql)) statements.set(sql, db.prepare(sql));
    return statements.get(sql)?.all(...values) ?? [];
  };
  const find = (expression: string, limit: number) =>
    all(
      "SELECT rowid, -bm25(memory_terms) AS score FROM memory_terms WHERE memory_terms MATCH ? ORDER BY score DESC, rowid DESC LIMIT ?",
      expression,
      limit,
    ).map(({ rowid }) =>
      all("SELECT * FROM memory_records WHERE id = (SELECT id FROM memory_keys WHERE key = ?)", Number(rowid)),
    );
  return {
    close: () => db.close(),
    search(query: string[]) {
      db.exec("BEGIN");
      find(query.join(" OR "), 10);
      db.exec("COMMIT");
    },
    write(fact: string[]) {
      const [id, content, now] = [`memory-${seed}`, fact.join(" "), new Date().toISOString()];
      const [a, b, c, d] = [...new Set(fact)].sort((x, y) => y.length - x.length);
      db.exec("BEGIN IMMEDIATE");
      all("SELECT * FROM memory_records WHERE id IN (SELECT id FROM memory_keys WHERE fingerprint = ?)", seed);
      all("SELECT * FROM memory_records WHERE id = ?", id);
      find(`(${a} AND (${b} OR ${c} OR ${d})) OR (${b} AND (${c} OR ${d})) OR (${c} AND ${d})`, 4);
      all(INSERT_RECORD, id, content, now);
      all("INSERT INTO memory_keys (id, fingerprint) VALUES (?, ?)", id, seed);
      all("INSERT INTO memory_terms (rowid, terms) VALUES (last_insert_rowid(), ?)", content);
      all(
        "INSERT INTO memory_events (id, recordId, type, actor, at, summary, nextContent) VALUES (?, ?, 'create', 'a', ?, 'Saved.', ?)",
        `event-${seed}`,
        id,
        now,
        content,
      );
      db.exec("COMMIT");
    },
  };
}

const INSERT_RECORD =
  "INSERT INTO memory_records (id, category, content, sourceAgent, confidence, scope, createdAt, status) VALUES (?, 'project-fact', ?, 'a', 0.85, 'project', ?, 'active')";

/** pi-chalin's way: change the file in memory, and write all of it. */
async function wholeFileWrite(file: string): Promise<number> {
  const { Database } = await (cachedPackage("sql.js", "1.13.0") as () => Promise<SqlJs>)();
  const db = new Database(fs.readFileSync(file));
  const times: number[] = [];
  for (let sample = 0; sample < WHOLE_FILE_SAMPLES; sample++) {
    times.push(
      await time(() => {
        db.run(INSERT_RECORD, [`whole-${sample}`, words(14).join(" "), ""]);
        fs.writeFileSync(file, db.export(), { flush: true });
      }),
    );
  }
  db.close();
  return median(times);
}

const report = (what: string, figures: string, isMet: boolean) => judge(`${what.padEnd(34)} ${figures}`, isMet);

const ms = (value: number) => `${value.toFixed(2)} ms`;

for (const size of SIZES) {
  console.log(`\nMemory with ${size.toLocaleString("en")} records; medians of ${SAMPLES}`);
  const sandbox = new Sandbox();
  const chalin = await headless(sandbox.project, sandbox.home);
  await importRecords(
    chalin,
    sandbox,
    Array.from({ length: size }, (_, id) => ({ id: `r${id}`, content: words(14).join(" ") })),
  );
  const copy = join(sandbox.root, "copy.sqlite");
  fs.copyFileSync(join(sandbox.project, ".pi-chalin/memory.sqlite"), copy);
  const native = nativeStore(copy);
  const call = async (verb: string, args: object) => {
    const { isError, text } = await chalin.tool(`chalin_memory_${verb}`, args);
    if (isError || text.startsWith("Not saved")) throw new Error(text);
  };

  const write = await compare(
    14,
    (fact) => call("write", { category: "project-fact", content: fact.join(" ") }),
    native.write,
  );
  const search = await compare(5, (query) => call("search", { query: query.join(" ") }), native.search);
  for (const [what, [ours = 0, theirs = 0]] of [
    ["write", write],
    ["search", search],
  ] as const) {
    report(
      `${what}, at most 2 × node:sqlite`,
      `${ms(ours)} against ${ms(theirs)}, ${(ours / theirs).toFixed(1)} ×`,
      ours <= 2 * theirs,
    );
  }
  native.close();
  if (size === 10_000) {
    const empty = new Sandbox();
    const bare = await headless(empty.project, empty.home);
    const [withStore = 0, without = 0] = await compare(
      12,
      ...[chalin, bare].map((it) => (prompt: string[]) => it.prompt(prompt.join(" "))),
    );
    report(
      "recall, under 10 ms a prompt",
      `adds ${ms(withStore - without)} to ${ms(without)}`,
      withStore - without < 10,
    );
    await bare.close();
    empty.remove();
  }
  if (size === 100_000) {
    const [ours = 0, theirs] = [write[0], await wholeFileWrite(copy)];
    report(
      "write, 20 × faster than sql.js",
      `${ms(ours)} against ${ms(theirs)}, ${(theirs / ours).toFixed(0)} ×`,
      theirs >= 20 * ours,
    );
  }
  await chalin.close();
  sandbox.remove();
}
