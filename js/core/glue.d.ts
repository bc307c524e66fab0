// The types of dist/glue.js, which the build makes. Bundlers reach it as `#glue`.
import type { Exports, Imports } from "./types.ts";

export function instantiate(module: WebAssembly.Module, imports: Imports): Exports;
export function instantiateAsync(module: WebAssembly.Module, imports: Imports): Promise<Exports>;
