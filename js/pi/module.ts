// Loads the built module and its manifest from disk.
import { readFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { Manifest } from "../core/protocol.ts";
import type { Instantiate } from "../core/types.ts";
import { openPages } from "./pages.ts";

export interface Module {
  /** Settles when the module has been compiled in the background. */
  compiled: Promise<void>;
  /** Before then, it compiles the module at once. That is how a stored session is drawn. */
  instantiate: Instantiate;
}

/** What to register with Pi. Nothing if Chalin is to stay out of this process. */
export function readManifest(): Manifest | undefined {
  const manifest: Manifest = JSON.parse(readFileSync(new URL("../../dist/manifest.json", import.meta.url), "utf8"));
  const { variables, values } = manifest.offSwitch;
  const isOff = variables.some((name) => values.includes(process.env[name]?.trim().toLowerCase() ?? ""));
  return isOff ? undefined : manifest;
}

export async function loadModule(): Promise<Module> {
  // Imported here, since a static import of a missing build would keep Pi from starting.
  const { instantiate } = await import("#glue");
  const file = new URL("../../dist/chalin.wasm", import.meta.url);
  let module: WebAssembly.Module | undefined;
  const compile = async () => {
    const bytes = await readFile(file);
    const compiling = WebAssembly.compile(bytes);
    // The engine has its own copy now, and an idle Pi would keep this one until a full collection.
    bytes.buffer.transfer(0);
    const inBackground = await compiling;
    module ??= inBackground;
  };
  return {
    compiled: compile(),
    instantiate(imports) {
      module ??= new WebAssembly.Module(readFileSync(file));
      const pages = openPages();
      return { exports: instantiate(module, { ...imports, pages }), dispose: pages.closeAll };
    },
  };
}
