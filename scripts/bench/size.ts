// How large the module is, and how much text Chalin puts into each request of the primary agent.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Seen } from "../harness/model-server.ts";
import { CHECKOUT } from "../harness/sandbox.ts";
import { whole } from "./figures.ts";
import { expect, inPi } from "./fresh-pi.ts";

function firstRequest(args: string[]): Promise<Seen> {
  return inPi({ script: () => ({ text: "Hello." }), args }, async ({ pi, server }) => {
    await pi.prompt("Hello");
    const [request] = server.requests;
    if (!request) throw new Error(`Pi sent no request:\n${pi.stderr}`);
    return request;
  });
}

const bare = await firstRequest([]);
const withChalin = await firstRequest(["--extension", CHECKOUT]);
const guidance = withChalin.system.match(/<chalin>\n(.*)\n<\/chalin>/s)?.[1] ?? "";
const tools = withChalin.tools
  .filter((name) => !bare.tools.includes(name))
  .map((name) => withChalin.declarations[name]);
expect(guidance, "chalin_route");
expect(tools, "chalin_route");

const gzipped = gzipSync(readFileSync(join(CHECKOUT, "dist/chalin.wasm")), { level: 9 });
const characters = guidance.length + tools.map((tool) => JSON.stringify(tool)).join("").length;
console.log("\nSize, with no target");
console.log(`  the module, gzipped        ${whole(gzipped.length / 1_000)} kB`);
console.log(`  guidance and all schemas   ${whole(characters)} characters`);
