// The module can reach only what it imports, so a new import is a decision.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CHECKOUT } from "../../scripts/harness/sandbox.ts";

const IMPORTS = {
  host: "send timerFired panicked",
  standard: "getRandomValues now setTimeout clearTimeout normalize",
  url: "new new_with_base href hostname port username password",
  values: "new set parse Number Error is_string string_get debug_string",
  pages: "open close read write truncate sync size isShared exists remove",
  bindgen: "throw init_externref_table _wbg_cb_unref generic",
};

test("the module imports nothing but these", () => {
  const module = new WebAssembly.Module(readFileSync(join(CHECKOUT, "dist/chalin.wasm")));
  const names = WebAssembly.Module.imports(module).map(({ name }) =>
    name.replace(/__wbg_|__wbindgen_|_[0-9a-f]{16}$/g, ""),
  );
  const allowed = Object.values(IMPORTS).join(" ").split(" ");
  assert.deepEqual(
    names.filter((name) => !allowed.includes(name)),
    [],
  );
});
