// Serves the playground until it is interrupted, or with `--out` writes it to a folder.
import { mkdirSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { messageOf } from "../../js/core/types.ts";
import { say } from "../shell.mjs";
import { bundle, servePlayground } from "./server.ts";

/** Always the same, since a browser keeps files and memory for each port apart. */
const PORT = "4270";

async function writeSite(folder: string): Promise<void> {
  mkdirSync(folder, { recursive: true });
  for (const [path, content] of await bundle()) writeFileSync(join(folder, path), content);
  console.log(`The playground is in ${folder}`);
}

try {
  const { port, out } = parseArgs({
    options: { port: { type: "string", default: PORT }, out: { type: "string" } },
  }).values;
  if (out) await writeSite(resolve(out));
  else console.log(`The playground is at ${(await servePlayground(Number(port))).url}\nCtrl+C stops it.`);
} catch (error) {
  say(`The playground did not start: ${messageOf(error)}\nFor another port: npm run playground -- --port 4271`);
  process.exitCode = 1;
}
