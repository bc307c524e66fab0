// Builds dist/: the module, its glue, its manifest and the JSON Schema of the config. It uses no npm package,
// because Pi runs `prepare` for an install from git without the development dependencies.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { needTools, WASM_TARGET, wantTool } from "./setup.mjs";
import { root, run, say } from "./shell.mjs";
import { shrink } from "./shrink.mjs";

const dist = join(root, "dist");
export const targetFolder = resolve(root, process.env.CARGO_TARGET_DIR || "target");

/** Inlines only small functions. An engine keeps memory for each function, and needs much to optimise a large one. */
const LITTLE_INLINING = "-Cllvm-args=-inline-max-stacksize=48";

export async function build() {
  needTools("rust", "linker", "clang", "bindgen");
  say("building the module");
  // Panic messages name source files; the builder's home folder has no place in them.
  const cargoHome = process.env.CARGO_HOME || join(homedir(), ".cargo");
  const env = { ...process.env, CARGO_ENCODED_RUSTFLAGS: `--remap-path-prefix=${cargoHome}=cargo` };
  // With any other crate type beside this one, cargo skips link-time optimisation.
  const library = ["--lib", "--crate-type", "cdylib", "--target", WASM_TARGET];
  run("cargo", ["rustc", "--quiet", "--locked", "--release", ...library, "--", LITTLE_INLINING], { env });

  const canShrink = wantTool("binaryen", "the module will be larger");
  const compiled = join(targetFolder, WASM_TARGET, "release", "chalin.wasm");
  const inputs = createHash("sha256").update(readFileSync(compiled)).update(String(canShrink));
  for (const script of ["build", "shrink"]) inputs.update(readFileSync(join(root, `scripts/${script}.mjs`)));
  const stamp = `// Built from ${inputs.digest("hex")}\n`;
  const glue = join(dist, "glue.js");
  const schema = join(dist, "config.schema.json");
  const manifest = join(dist, "manifest.json");
  const present = [glue, schema, manifest, join(dist, "chalin.wasm")].every((file) => existsSync(file));
  if (present && readFileSync(glue, "utf8").startsWith(stamp)) return;

  const bound = join(targetFolder, "bindgen");
  const flags = ["--target", "no-modules", "--no-typescript", "--remove-producers-section"];
  run("wasm-bindgen", [compiled, "--out-dir", bound, ...flags, ...(canShrink ? [] : ["--remove-name-section"])]);
  const file = join(bound, "chalin_bg.wasm");
  if (canShrink) shrink(file);
  const bytes = readFileSync(file);
  mkdirSync(dist, { recursive: true });
  writeFileSync(join(dist, "chalin.wasm"), bytes);
  writeFileSync(glue, stamp + asFactory(readFileSync(join(bound, "chalin.js"), "utf8")));

  const { instantiate } = await import(pathToFileURL(glue).href);
  const module = instantiate(new WebAssembly.Module(bytes), {});
  writeFileSync(schema, `${module.config_schema()}\n`);
  writeFileSync(manifest, `${module.manifest()}\n`);
}

/**
 * wasm-bindgen's glue holds one instance for good. Inside a function it holds one per call,
 * which is what recovery from a trap needs. The host may also replace the timers and the clock.
 * @param {string} glue
 */
function asFactory(glue) {
  return `function bind(chalinHost) {
const { setTimeout, clearTimeout, Date = globalThis.Date } = chalinHost;
${glue}
return wasm_bindgen;
}
export function instantiate(module, host) {
  const exports = bind(host);
  exports.initSync({ module });
  return exports;
}
export async function instantiateAsync(module, host) {
  const exports = bind(host);
  await exports({ module_or_path: module });
  return exports;
}
`;
}
