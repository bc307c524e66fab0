import assert from "node:assert/strict";
import { test } from "node:test";
import { run } from "../src/run.js";

const today = "2025-03-10";

test("a date stands anywhere and is saved", () => {
  const file = { text: "" };
  assert.equal(run(file, ["add", "pay", "--due", "2024-02-29", "a\tb"], today), "1. [ ] pay a\tb (due 2024-02-29)");
  assert.equal(run({ text: file.text }, ["done", "1"], today), "1. [x] pay a\tb (due 2024-02-29)");
});

test("a bad date stores nothing", () => {
  for (const value of [[], ["2025-02-29"], ["2025-04-31"], ["2025-13-01"], ["2025-3-1"], ["2025-03"], ["soon"]]) {
    const file = { text: "" };
    assert.throws(() => run(file, ["add", "pay", "--due", ...value], today), RangeError);
    assert.equal(file.text, "");
  }
});

test("overdue shows open items before today, earliest first", () => {
  const file = { text: "" };
  assert.equal(run(file, ["overdue"], today), "Nothing to do");
  for (const day of ["09", "10", "01", "02", "09"]) run(file, ["add", "--due", `2025-03-${day}`, "a"], today);
  run(file, ["add", "undated"], today);
  run(file, ["done", "4"], today);
  assert.equal(
    run(file, ["overdue"], today),
    "3. [ ] a (due 2025-03-01)\n1. [ ] a (due 2025-03-09)\n5. [ ] a (due 2025-03-09)",
  );
  assert.match(run(file, ["list"], today), /^1\..*\n2\..*\n3\./);
});

test("an old file keeps its titles, tabs included", () => {
  const file = { text: "1\topen\t2025-01-01\tparty\n2\tdone\treport\t2025-01-01\n" };
  run(file, ["add", "new", "--due", "2025-05-05"], today);
  assert.equal(
    run(file, ["list"], today),
    "1. [ ] 2025-01-01\tparty\n2. [x] report\t2025-01-01\n3. [ ] new (due 2025-05-05)",
  );
});
