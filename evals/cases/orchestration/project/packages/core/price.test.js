import assert from "node:assert/strict";
import { test } from "node:test";
import { price } from "./price.js";

test("two hours cost twice the rate", () => {
  assert.equal(price({ start: "2025-03-01T09:00", end: "2025-03-01T11:00" }), 25);
});
