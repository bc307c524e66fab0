import assert from "node:assert/strict";
import { test } from "node:test";
import { codeFor } from "../src/codes.js";

test("a code is short and safe in a path", () => {
  assert.match(codeFor("https://example.com/"), /^[\w-]{7}$/);
});
