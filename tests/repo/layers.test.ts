// Dependencies point one way.
import assert from "node:assert/strict";
import { posix } from "node:path";
import { test } from "node:test";
import { filesIn, read } from "./pages.ts";

const codeMap = read("docs/architecture.md").split("## Code map")[1].split("\n## ")[0];
const MODULES = [...codeMap.matchAll(/^\| `([\w/]+)`/gm)].map(([, name]) => name);
const placeOf = (path: string) => MODULES.findIndex((name) => `${path}/`.startsWith(`${name}/`));

/** `a::{b, c::d}` stands for `a/b` and `a/c/d`. */
function expand(path: string): string[] {
  const group = path.match(/^(.*)\{([^{}]*)\}(.*)$/s);
  if (!group) return path.split(",").map((one) => one.trim().replaceAll("::", "/"));
  return group[2].split(",").flatMap((item) => expand(group[1] + item.trim() + group[3]));
}

/** A folder that only groups modules gives access to all of them, so naming it counts as naming the last. */
const furthestPlaceOf = (path: string) =>
  Math.max(
    placeOf(path),
    MODULES.findLastIndex((name) => name.startsWith(`${path.replace(/\/(self|\*)$| as .*/, "")}/`)),
  );

/** The modules further down the code map that a file in `src/` names. */
function laterModules(file: string, source: string): string[] {
  const own = file.replace(/^src\/|(\/mod)?\.rs$/g, "");
  const paths = source.replace(/^\s*\/\/.*/gm, "").matchAll(/\b(crate::|(?:super::)+)((?:\w+::)*(?:\w+|\{[^;]*))/g);
  const named = [...paths].flatMap(([, start, path]) =>
    expand(path).map((one) => (start === "crate::" ? one : posix.join(own, start.replaceAll("super::", "../"), one))),
  );
  return [...new Set(named.map(furthestPlaceOf))]
    .filter((place) => place > placeOf(own))
    .map((place) => MODULES[place]);
}

/** The modules that a folder declares, with those of the folders that only group others. */
function declared(folder: string): string[] {
  const names = [...read(`src/${folder}${folder ? "mod" : "lib"}.rs`).matchAll(/^(?:pub(?:\(\w+\))? )?mod (\w+);/gm)];
  return names.flatMap(([, name]) =>
    MODULES.some((module) => module.startsWith(`${folder}${name}/`)) ? declared(`${folder}${name}/`) : folder + name,
  );
}

test("the code map has the crate's modules, in its order", () => {
  assert.deepEqual(declared(""), MODULES);
});

test("each Rust module uses only those above it, so no import runs in a circle", () => {
  const source =
    "use crate::{base::text, kernel::trust};\nuse super::super::app::App;\nuse crate::host::web;\n// crate::bridge";
  assert.deepEqual(laterModules("src/host/ui.rs", source), ["kernel/trust", "app"]);
  assert.deepEqual(laterModules("src/host/ui.rs", "use crate::kernel::{self};"), ["kernel/feature"]);
  const files = filesIn("src", /\.rs$/).filter((file) => file !== "src/lib.rs");
  assert.deepEqual(
    files.flatMap((file) => laterModules(file, read(file)).map((name) => `${file} uses ${name}`)),
    [],
  );
});

test("a folder that only groups modules imports nothing, so no circle runs through it", () => {
  const outside = filesIn("src", /\.rs$/).filter((file) => placeOf(file.replace(/^src\/|(\/mod)?\.rs$/g, "")) < 0);
  assert.ok(outside.includes("src/features/mod.rs"));
  assert.deepEqual(
    outside.filter((file) => /^\s*(pub(\(\w+\))? )?use /m.test(read(file))),
    [],
  );
});

test("only the bridge and two switches know about wasm", () => {
  const knowing = filesIn("src", /\.rs$/).filter((file) => /target_arch|wasm_bindgen/.test(read(file)));
  assert.deepEqual(knowing.filter((file) => !file.startsWith("src/bridge/")).sort(), [
    "src/base/unicode.rs",
    "src/base/url.rs",
  ]);
});

/** What each folder may import beside itself, by the start of the path or of the package's name. */
const PI = "@earendil-works/pi-";
const IMPORTS: Record<string, string[]> = {
  "js/core": ["#glue", `${PI}ai`],
  "js/pi": ["js/core/", "#glue", "node:", "bun:", PI, "undici"],
  "js/browser": ["js/core/", "#glue", `${PI}ai`, `${PI}agent-core`, "diff", "marked"],
};

/** The packages and files that a TypeScript file imports, for their values or their types. */
const importsOf = (file: string): string[] =>
  [...read(file).matchAll(/\b(?:from |import ?\(?)"([^" ]+)"/g)].map(([, name]) =>
    name.startsWith(".") ? posix.join(posix.dirname(file), name) : name,
  );

/** The files that are in a circle of imports, or that import one. */
function inCircles(imports: Map<string, string[]>): string[] {
  const left = new Map(imports);
  for (let before = -1; left.size !== before; ) {
    before = left.size;
    for (const [file, targets] of left) if (!targets.some((target) => left.has(target))) left.delete(file);
  }
  return [...left.keys()];
}

test("no import runs in a circle between the files of js/", () => {
  assert.deepEqual(inCircles(new Map(Object.entries({ a: ["b", "c"], b: ["a"], c: ["d"], d: [] }))), ["a", "b"]);
  assert.deepEqual(inCircles(new Map(filesIn("js", /\.ts$/).map((file) => [file, importsOf(file)]))), []);
});

test("js/core knows no host, and the hosts do not know each other", () => {
  for (const [folder, allowed] of Object.entries(IMPORTS)) {
    const imports = filesIn(folder, /\.ts$/).flatMap((file) => importsOf(file).map((target) => ({ file, target })));
    assert.ok(imports.length > 0);
    assert.deepEqual(
      imports.filter(({ target }) => ![`${folder}/`, ...allowed].some((start) => target.startsWith(start))),
      [],
    );
  }
});
