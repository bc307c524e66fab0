// Makes the module smaller with wasm-opt.
import { run, say } from "./shell.mjs";

/** What rustc uses by default. Named one by one, so that wasm-opt brings in nothing newer. */
const FEATURES = "bulk-memory multivalue mutable-globals nontrapping-float-to-int reference-types sign-ext";

const PASSES = [
  "-Oz",
  // An engine compiles a whole function at its first call, with whatever cold code was inlined into it.
  "--one-caller-inline-max-function-size=20",
  // The copies of a generic function compress well when they are side by side.
  "--reorder-functions-by-name",
];

/** @param {string} file */
export function shrink(file) {
  say("shrinking the module");
  const features = FEATURES.split(" ").map((name) => `--enable-${name}`);
  run("wasm-opt", [file, ...features, ...PASSES, "--output", file]);
}
