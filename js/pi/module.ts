// Loads the built module from disk.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Exports, Imports, Instantiate } from "../core/types.ts";
import { openPages } from "./pages.ts";

interface Glue {
  instantiate(module: WebAssembly.Module, imports: Imports): Exports;
}

export async function loadModule(): Promise<Instantiate> {
  const dist = new URL("../../dist/", import.meta.url);
  // Compiling synchronously is several times faster here than the streaming interface.
  const module = new WebAssembly.Module(readFileSync(new URL("chalin.wasm", dist)));
  const glue: Glue = await import(fileURLToPath(new URL("glue.js", dist)));
  return (imports) => {
    const pages = openPages();
    return { exports: glue.instantiate(module, { ...imports, pages }), dispose: pages.closeAll };
  };
}
