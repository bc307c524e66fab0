import assert from "node:assert/strict";
import { test } from "node:test";
import { run } from "../src/run.js";

test("items are added, closed and listed", () => {
  const file = { text: "" };
  run(file, ["add", "buy", "milk"]);
  run(file, ["add", "call"]);
  run(file, ["done", "1"]);
  assert.equal(run(file, ["list"]), "1. [x] buy milk\n2. [ ] call");
});
