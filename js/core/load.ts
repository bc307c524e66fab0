// Finds and compiles the package's one module, in Node, Bun or a browser.
import { instantiateAsync } from "#glue";
import { type Instantiate, messageOf, type Pages } from "./types.ts";

/** A URL of chalin.wasm, its bytes, or the compiled module. */
export type ModuleSource = URL | string | BufferSource | WebAssembly.Module;

let compiled: Promise<WebAssembly.Module> | undefined;

/** Everything else loads the module when it needs it. Call this first if a bundler has left chalin.wasm behind. */
export async function load(source?: ModuleSource): Promise<void> {
  await moduleOf(source);
}

export async function instantiator(pages?: Pages): Promise<Instantiate> {
  const module = await moduleOf();
  // On a page's main thread, Chromium makes no instance of a module over 8 MB at once.
  return (imports) => ({ exports: instantiateAsync(module, { ...imports, pages }), dispose: () => pages?.closeAll() });
}

function moduleOf(source?: ModuleSource): Promise<WebAssembly.Module> {
  if (compiled && source === undefined) return compiled;
  const earlier = compiled;
  // Bundlers know this very form, and ship the file.
  const attempt = compile(source ?? new URL("../../dist/chalin.wasm", import.meta.url)).catch((cause: unknown) => {
    if (compiled === attempt) compiled = earlier;
    const advice = "If chalin.wasm has moved, give its URL or its bytes to load().";
    throw new Error(`Chalin could not load its module (${messageOf(cause)}). ${advice}`, { cause });
  });
  compiled = attempt;
  return attempt;
}

async function compile(source: ModuleSource): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  const isAddress = typeof source === "string" || source instanceof URL;
  return WebAssembly.compile(isAddress ? await bytesAt(String(source)) : source);
}

async function bytesAt(url: string): Promise<BufferSource> {
  // Not an import, which a bundler for browsers would try to follow.
  const fs = globalThis.process?.getBuiltinModule?.("node:fs");
  if (fs && url.startsWith("file:")) return fs.promises.readFile(new URL(url));
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} gave status ${response.status}`);
  return response.arrayBuffer();
}
