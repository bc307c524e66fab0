// The module can reach only what it imports, so a new import is a decision.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CHECKOUT } from "../../scripts/harness/sandbox.ts";

const IMPORTS = {
  host: "send now random normalize panicked",
  pages: "open close read write truncate sync size isShared exists remove",
  bindgen: "throw init_externref_table",
};

test("the module imports nothing but these", () => {
  const module = new WebAssembly.Module(readFileSync(join(CHECKOUT, "dist/chalin.wasm")));
  const names = WebAssembly.Module.imports(module).map(({ name }) =>
    name.replace(/__wbg_|__wbindgen_|_[0-9a-f]{16}$/g, ""),
  );
  assert.deepEqual(names.sort(), Object.values(IMPORTS).join(" ").split(/\s+/).sort());
});
