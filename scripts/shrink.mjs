// Makes the module smaller with wasm-opt.
import { run, say } from "./shell.mjs";

/** What rustc uses by default. Named one by one, so that wasm-opt brings in nothing newer. */
const FEATURES = "bulk-memory multivalue mutable-globals nontrapping-float-to-int reference-types sign-ext";

/** @param {string} file */
export function shrink(file) {
  say("shrinking the module");
  const features = FEATURES.split(" ").map((name) => `--enable-${name}`);
  run("wasm-opt", [file, ...features, "-Oz", "--output", file]);
}
