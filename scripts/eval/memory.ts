// Recall of the product's own search, on each data set in $CHALIN_EVAL_DATA/retrieval.
// `--words` leaves out the slow pass with embeddings.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Headless, headless, importRecords } from "../harness/headless.ts";
import { Sandbox } from "../harness/sandbox.ts";
import { MODEL, startEmbeddingServer } from "./embedding-server.ts";

interface DataSet {
  memories: { id: string; scope: string; text: string }[];
  /** A query is asked among the memories of its scope. */
  queries: { scope: string; text: string; relevant: string[] }[];
}

/** The least recall at 10, in percent. */
const GATES: Record<string, { words: number; embeddings: number }> = { "cosqa.json": { words: 56, embeddings: 77 } };
const CUTOFFS = [5, 10];

/** For each cut-off, the sum over the queries of the share of their relevant records that was found. */
async function recallSums(chalin: Headless, queries: DataSet["queries"]): Promise<number[]> {
  let sums = CUTOFFS.map(() => 0);
  for (const { text, relevant } of queries) {
    const result = await chalin.tool("chalin_memory_search", { query: text, limit: 10, tokenBudget: 1600 });
    if (result.isError || /words only/.test(result.text.split("\n").at(-1) ?? "")) throw new Error(result.text);
    const ids = (result.details as { results: { record: { id: string } }[] }).results.map(({ record }) => record.id);
    sums = CUTOFFS.map(
      (cutoff, at) =>
        (sums[at] ?? 0) + relevant.filter((id) => ids.slice(0, cutoff).includes(id)).length / relevant.length,
    );
  }
  return sums;
}

async function recall({ memories, queries }: DataSet, embeddingsUrl?: string): Promise<number[]> {
  let totals = CUTOFFS.map(() => 0);
  for (const [scope, own] of Map.groupBy(queries, (query) => query.scope)) {
    const sandbox = new Sandbox();
    if (embeddingsUrl)
      sandbox.write({
        "../home/.pi/chalin/config.json": { memory: { embeddings: { baseUrl: embeddingsUrl, model: MODEL } } },
      });
    let lastShown = 0;
    const chalin = await headless(sandbox.project, sandbox.home, {
      "ui.status": ({ text }) => {
        if (performance.now() - lastShown < 10_000) return;
        lastShown = performance.now();
        console.error(text ?? "");
      },
    });
    try {
      const records = memories
        .filter((memory) => memory.scope === scope)
        .map(({ id, text }) => ({ id, content: text }));
      await importRecords(chalin, sandbox, records);
      await chalin.settle();
      const sums = await recallSums(chalin, own);
      totals = totals.map((total, at) => total + (sums[at] ?? 0));
    } finally {
      await chalin.close();
      sandbox.remove();
    }
  }
  return totals.map((total) => (100 * total) / queries.length);
}

const data = process.env.CHALIN_EVAL_DATA;
if (!data) {
  console.error("Set CHALIN_EVAL_DATA to a folder with retrieval/*.json. docs/memory.md says what goes there.");
  process.exit(1);
}
const server = process.argv.includes("--words") ? undefined : await startEmbeddingServer();
for (const name of readdirSync(join(data, "retrieval")).filter((file) => file.endsWith(".json"))) {
  const dataSet: DataSet = JSON.parse(readFileSync(join(data, "retrieval", name), "utf8"));
  for (const method of server ? (["words", "embeddings"] as const) : (["words"] as const)) {
    const [atFive = 0, atTen = 0] = await recall(dataSet, method === "embeddings" ? server?.url : undefined);
    const gate = GATES[name]?.[method];
    const verdict = gate === undefined ? "" : ` (gate ${gate}: ${atTen >= gate ? "met" : "MISSED"})`;
    console.log(`${name}, ${method}: recall at 5 ${atFive.toFixed(1)}%, at 10 ${atTen.toFixed(1)}%${verdict}`);
    if (atTen < (gate ?? 0)) process.exitCode = 1;
  }
}
server?.close();
