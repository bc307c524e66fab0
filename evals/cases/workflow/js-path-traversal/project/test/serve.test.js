import assert from "node:assert/strict";
import { test } from "node:test";
import { serve } from "../src/serve.js";

test("a folder is served by its index", async () => {
  assert.match((await serve("public", "/?from=mail")).body, /Home/);
});

test("a missing file is 404", async () => {
  assert.equal((await serve("public", "/missing.txt")).status, 404);
});
