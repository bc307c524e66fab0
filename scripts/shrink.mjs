// Makes the module smaller with wasm-opt, above all when it is compressed, as in a tarball or on the web.
import { readFileSync, writeFileSync } from "node:fs";
import { namedInOrder } from "./arrange.mjs";
import { run, say } from "./shell.mjs";

/** What rustc uses by default. Named one by one, so that wasm-opt brings in nothing newer. */
const FEATURES = "bulk-memory multivalue mutable-globals nontrapping-float-to-int reference-types sign-ext";

const PASSES = [
  "-Oz",
  // These two would make the file smaller and its gzip larger.
  "--one-caller-inline-max-function-size=20",
  "--skip-pass=merge-similar-functions",
  // The lowest addresses are the far end of the stack.
  "--low-memory-unused",
  "--reorder-functions",
];

/** @param {string} file */
export function shrink(file) {
  say("shrinking the module");
  const features = FEATURES.split(" ").map((name) => `--enable-${name}`);
  /** @param {string[]} passes */
  const optimise = (passes) => run("wasm-opt", [file, ...features, ...passes, "--output", file]);
  optimise(PASSES);
  writeFileSync(file, namedInOrder(readFileSync(file)));
  optimise(["--reorder-functions-by-name"]);
}
