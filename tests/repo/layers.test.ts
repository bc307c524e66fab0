// Dependencies point one way.
import assert from "node:assert/strict";
import { posix } from "node:path";
import { test } from "node:test";
import { filesIn, read } from "./pages.ts";

const codeMap = read("docs/architecture.md").split("## Code map")[1].split("\n## ")[0];
const MODULES = [...codeMap.matchAll(/^\| `(\w+)`/gm)].map(([, name]) => name);

/** The modules further down the code map that a file in `src/` names. */
function laterModules(file: string, source: string): string[] {
  const [, own, ...below] = file.replace(/(\/mod)?\.rs$/, "").split("/");
  const root = `\\b(?:crate::|(?:super::){${below.length + 1},})`;
  const paths = source.replace(/^\s*\/\/.*/gm, "").matchAll(new RegExp(`${root}(\\w+|\\{[^;]*)`, "g"));
  const named = [...paths].flatMap(([, path]) => path.replace(/::(\w+|\{[^{}]*\})/g, "").match(/\w+/g) ?? []);
  return named.filter((name) => MODULES.indexOf(name) > MODULES.indexOf(own));
}

test("the code map has the crate's modules, in its order", () => {
  assert.deepEqual(
    [...read("src/lib.rs").matchAll(/^(?:pub )?mod (\w+);/gm)].map(([, name]) => name),
    MODULES,
  );
});

test("each Rust module uses only those above it", () => {
  const source = "use crate::{base::text, run};\nuse super::super::app::App;\nuse crate::host::web;\n// crate::route";
  assert.deepEqual(laterModules("src/host/ui.rs", source), ["run", "app"]);
  const files = filesIn("src", /\.rs$/).filter((file) => file !== "src/lib.rs");
  assert.deepEqual(
    files.flatMap((file) => laterModules(file, read(file)).map((name) => `${file} uses ${name}`)),
    [],
  );
});

test("only the bridge and two switches know about wasm", () => {
  const knowing = filesIn("src", /\.rs$/).filter((file) => /target_arch|wasm_bindgen/.test(read(file)));
  assert.deepEqual(knowing.filter((file) => !file.startsWith("src/bridge/")).sort(), [
    "src/base/schema.rs",
    "src/base/unicode.rs",
  ]);
});

/** What each folder may import beside itself, by the start of the path or of the package's name. */
const PI = "@earendil-works/pi-";
const IMPORTS: Record<string, string[]> = {
  "js/core": ["#glue", `${PI}ai`],
  "js/pi": ["js/core/", "#glue", "node:", "bun:", PI],
  "js/browser": ["js/core/", "#glue", `${PI}ai`, `${PI}agent-core`],
};

test("js/core knows no host, and the hosts do not know each other", () => {
  for (const [folder, allowed] of Object.entries(IMPORTS)) {
    const imports = filesIn(folder, /\.ts$/).flatMap((file) =>
      [...read(file).matchAll(/\b(?:from |import ?\(?)"([^" ]+)"/g)].map(([, name]) => ({
        file,
        target: name.startsWith(".") ? posix.join(posix.dirname(file), name) : name,
      })),
    );
    assert.ok(imports.length > 0);
    assert.deepEqual(
      imports.filter(({ target }) => ![`${folder}/`, ...allowed].some((start) => target.startsWith(start))),
      [],
    );
  }
});
