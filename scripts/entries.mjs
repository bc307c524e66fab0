// Compiles js/ into dist/, with declarations, because Node strips no types inside node_modules.
// dist/core/ is as deep as js/core/, so a URL of the module is right in both.
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, relative, sep } from "node:path";
import { needTools } from "./setup.mjs";
import { root, run, say } from "./shell.mjs";

const dist = join(root, "dist");
const compiler = join(root, "node_modules/typescript/bin/tsc");

/** Not in an install by Pi from git, which has no development packages. Pi runs js/ as it is. */
export const canBuildEntries = () => existsSync(compiler);

/** js/core/protocol.ts: the types of all that crosses the bridge. */
export function generateTypes() {
  needTools("rust", "clang");
  run("cargo", ["run", "--locked", "--quiet", "--example", "protocol", "--", "js/core/protocol.ts"]);
}

export function buildEntries() {
  needTools("node");
  say("compiling the package's entries");
  const folders = readdirSync(join(root, "js")).map((name) => join(dist, name));
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
  run("node", [compiler, "--project", "tsconfig.build.json"], { stdio: ["ignore", 2, 2] });
  for (const folder of folders.filter((it) => existsSync(it))) {
    for (const name of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
      if (/\.(js|d\.ts)$/.test(name)) relink(join(folder, name));
    }
  }
  bundlePiHost();
}

/** The Pi host as one function, which js/pi/chalin.ts calls with Pi's packages and its own URL. */
function bundlePiHost() {
  /** @type {typeof import("esbuild")} */
  const esbuild = createRequire(import.meta.url)("esbuild");
  esbuild.buildSync({
    absWorkingDir: root,
    entryPoints: ["js/pi/extension.ts"],
    outfile: "dist/pi/bundle.cjs",
    bundle: true,
    platform: "node",
    external: ["@earendil-works/*"],
    define: { "import.meta.url": "entryUrl" },
    banner: { js: '"use strict";\nmodule.exports = (require, entryUrl) => {\nconst module = {};' },
    footer: { js: "return module.exports;\n};" },
  });
}

/**
 * Rewrites the references that the compiler leaves: a worker's URL, the imports of a declaration,
 * and `#glue`, which a browser without a bundler could not follow.
 * @param {string} file
 */
function relink(file) {
  const glue = relative(dirname(file), join(dist, "glue.js")).replaceAll(sep, "/");
  const text = readFileSync(file, "utf8")
    .replace(/((?:new URL\(|import\(|from )\s*"\.\.?\/[^"]*)\.ts"/g, '$1.js"')
    .replaceAll('"#glue"', `"${glue}"`);
  writeFileSync(file, text);
}
