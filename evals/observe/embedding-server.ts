// all-MiniLM-L6-v2 behind an OpenAI-compatible embeddings endpoint on loopback. The runtime and the
// model are fetched into the tool cache on first use, since nothing else needs them.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { cache, cachedPackage } from "../../scripts/setup.mjs";

export const MODEL = "Xenova/all-MiniLM-L6-v2";

type Embed = (text: string, options: { pooling: "mean"; normalize: true }) => Promise<{ data: Float32Array }>;
interface Runtime {
  pipeline(task: string, model: string, options: object): Promise<Embed>;
}

export async function startEmbeddingServer(): Promise<{ url: string; close(): void }> {
  const runtime = cachedPackage("@huggingface/transformers", "4.3.2") as Runtime;
  const embed = await runtime.pipeline("feature-extraction", MODEL, {
    dtype: "fp32",
    cache_dir: join(cache, "models"),
  });
  const server = createServer(async (request, response) => {
    const data = [];
    // One at a time, because padding a batch to its longest text costs more than it saves.
    for (const [index, text] of ((await json(request)) as { input: string[] }).input.entries()) {
      data.push({ index, embedding: [...(await embed(text, { pooling: "mean", normalize: true })).data] });
    }
    response.end(JSON.stringify({ data }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}
