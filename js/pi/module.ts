// Loads the built module from disk.
import { readFileSync } from "node:fs";
import type { Instantiate } from "../core/types.ts";
import { openPages } from "./pages.ts";

export async function loadModule(): Promise<Instantiate> {
  // Compiling synchronously is several times faster here than the streaming interface.
  const module = new WebAssembly.Module(readFileSync(new URL("../../dist/chalin.wasm", import.meta.url)));
  // Imported here, since a static import of a missing build would keep Pi from starting.
  const { instantiate } = await import("#glue");
  return (imports) => {
    const pages = openPages();
    return { exports: instantiate(module, { ...imports, pages }), dispose: pages.closeAll };
  };
}
