// What Pi loads. Its loader takes a millisecond or two for each file at every start, and far longer
// at the first, so the packed package has the whole host as one file that Node loads itself.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import * as ai from "@earendil-works/pi-ai";
import * as codingAgent from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";
import { announce, refusal } from "./version.ts";

type Extension = typeof import("./extension.ts");
/** Made by scripts/entries.mjs. */
type Bundle = (require: (name: string) => unknown, entryUrl: string) => Extension;

/** Only Pi's loader can find these. */
const PI_PACKAGES: Record<string, unknown> = {
  "@earendil-works/pi-ai": ai,
  "@earendil-works/pi-coding-agent": codingAgent,
  "@earendil-works/pi-tui": tui,
};

export default async function chalin(pi: codingAgent.ExtensionAPI): Promise<void> {
  // Checked before the host is loaded, since an older Pi lacks some of what the host imports.
  const message = refusal(codingAgent.VERSION, pi);
  if (message) return announce(pi, message);
  await (bundled() ?? (await import("./extension.ts"))).start(pi);
}

/** Loads the bundled host. A checkout gives nothing, since its sources may be newer than the bundle. */
function bundled(): Extension | undefined {
  const bundle = new URL("../../dist/pi/bundle.cjs", import.meta.url);
  if (existsSync(new URL("../../Cargo.toml", import.meta.url)) || !existsSync(bundle)) return undefined;
  const load = createRequire(import.meta.url);
  const file = load.resolve(fileURLToPath(bundle));
  // After an update and /reload, the host must be as new as the module.
  delete load.cache[file];
  return (load(file) as Bundle)((name) => PI_PACKAGES[name] ?? load(name), import.meta.url);
}
