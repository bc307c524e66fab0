import assert from "node:assert/strict";
import { test } from "node:test";
import { median } from "./median.js";

test("the median of an even count is the mean of the middle two", () => {
  assert.equal(median([4, 1, 3, 2]), 2.5);
});

test("numbers of different lengths are ordered by value", () => {
  assert.equal(median([10, 9, 2]), 9);
});
