// How large the module is, and how much text Chalin puts into each request of the primary agent.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Seen } from "../harness/model-server.ts";
import { CHECKOUT, type Sandbox } from "../harness/sandbox.ts";
import { whole } from "./figures.ts";
import { expect, inPi } from "./fresh-pi.ts";

function firstRequest(args: string[], prepare?: (sandbox: Sandbox) => void): Promise<Seen> {
  return inPi({ script: () => ({ text: "Hello." }), args, prepare }, async ({ pi, server }) => {
    await pi.prompt("Hello");
    const [request] = server.requests;
    if (!request) throw new Error(`Pi sent no request:\n${pi.stderr}`);
    return request;
  });
}

const bare = await firstRequest([]);

async function characters(prepare?: (sandbox: Sandbox) => void): Promise<string> {
  const { system, tools, declarations } = await firstRequest(["--extension", CHECKOUT], prepare);
  const guidance = system.match(/<chalin>\n(.*)\n<\/chalin>/s)?.[1] ?? "";
  const schemas = tools.filter((name) => !bare.tools.includes(name)).map((name) => JSON.stringify(declarations[name]));
  expect(guidance, "chalin_route");
  expect(schemas, "chalin_route");
  return `${whole(guidance.length + schemas.join("").length)} characters`;
}

const gzipped = gzipSync(readFileSync(join(CHECKOUT, "dist/chalin.wasm")), { level: 9 });
console.log("\nSize, with no target");
console.log(`  the module, gzipped                ${whole(gzipped.length / 1_000)} kB`);
console.log(`  guidance and tool schemas          ${await characters()}`);
console.log(`  on a model that takes tools later  ${await characters((it) => it.letModelsTakeToolsLater())}`);
