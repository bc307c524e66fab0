// What the product's own search finds for each query of the data sets in $CHALIN_EVAL_DATA/retrieval.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Headless, headless, importRecords } from "../../scripts/harness/headless.ts";
import { Sandbox } from "../../scripts/harness/sandbox.ts";
import { say, TaskError } from "../../scripts/shell.mjs";
import { MODEL, startEmbeddingServer } from "./embedding-server.ts";

interface DataSet {
  memories: { id: string; scope: string; text: string }[];
  /** A query is asked among the memories of its scope. */
  queries: { scope: string; text: string; relevant: string[] }[];
}

export async function search(chalin: Headless, query: string): Promise<{ id: string; content: string }[]> {
  const result = await chalin.tool("chalin_memory_search", { query, limit: 10, tokenBudget: 1600 });
  if (result.isError || /words only/.test(result.text.split("\n").at(-1) ?? "")) throw new Error(result.text);
  return (result.details as { results: { record: { id: string; content: string } }[] }).results.map((it) => it.record);
}

async function ask({ memories, queries }: DataSet, embeddingsUrl?: string): Promise<object[]> {
  const answered: object[] = [];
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
        say(text ?? "");
      },
    });
    try {
      const records = memories
        .filter((memory) => memory.scope === scope)
        .map(({ id, text }) => ({ id, content: text }));
      await importRecords(chalin, sandbox, records);
      await chalin.settle();
      for (const { text, relevant } of own) {
        answered.push({ relevant, found: (await search(chalin, text)).map(({ id }) => id) });
      }
    } finally {
      await chalin.close();
      sandbox.remove();
    }
  }
  return answered;
}

export async function retrieval(withEmbeddings: boolean): Promise<object[]> {
  const folder = process.env.CHALIN_EVAL_DATA && join(process.env.CHALIN_EVAL_DATA, "retrieval");
  const names = folder && existsSync(folder) ? readdirSync(folder).filter((file) => file.endsWith(".json")) : [];
  if (!folder || names.length === 0)
    throw new TaskError("Set CHALIN_EVAL_DATA to a folder with retrieval/*.json. See docs/reference/benchmarks.md.");
  const server = withEmbeddings ? await startEmbeddingServer() : undefined;
  const observed: object[] = [];
  try {
    for (const name of names) {
      const dataSet: DataSet = JSON.parse(readFileSync(join(folder, name), "utf8"));
      for (const method of server ? ["words", "embeddings"] : ["words"]) {
        say(`${name}: ${dataSet.queries.length} queries by ${method}`);
        observed.push({ name, method, queries: await ask(dataSet, method === "words" ? undefined : server?.url) });
      }
    }
  } finally {
    server?.close();
  }
  return observed;
}
