// Which extensions hook into model requests. Pi runs those hooks only for the primary agent, and tells no
// extension of another's handlers. So their sources are searched for the names of the events.
import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";

const HOOK = /["'`]before_provider_(request|headers)["'`]/;
const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'](\.\.?(?:\/[^"'\n]*)?)["']/g;
const ENDINGS = ["", ".ts", ".js", ".mjs", ".cjs", "/index.ts", "/index.js"];
const MAX_FILES = 2000;

/** Looks at an extension's entry, and at the files of its own that it imports. */
export async function hasProviderHook(entry: string): Promise<boolean> {
  const modules = new Set([entry]);
  for (const module of modules) {
    const source = await readModule(module);
    if (!source) continue;
    if (HOOK.test(source.text)) return true;
    for (const [, imported = ""] of source.text.matchAll(RELATIVE_IMPORT)) {
      if (modules.size < MAX_FILES) modules.add(resolve(dirname(source.file), imported));
    }
  }
  return false;
}

async function readModule(module: string): Promise<{ file: string; text: string } | undefined> {
  // TypeScript sources import each other by the names that they would have when compiled.
  for (const file of [...ENDINGS.map((ending) => module + ending), module.replace(/js$/, "ts")]) {
    const text = await readFile(file, "utf8").catch(() => undefined);
    if (text !== undefined) return { file, text };
  }
  return undefined;
}
