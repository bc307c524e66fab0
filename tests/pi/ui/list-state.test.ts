// The state of a list, which the terminal and the web page share.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fuzzyFilter } from "@earendil-works/pi-tui";
import { choiceRow, ListState } from "../../../js/core/panels/list.ts";
import { ListPanel } from "../../../js/core/panels/list-panel.ts";
import { matchingRows } from "../../../js/core/panels/search.ts";

test("a key acts on the ticks in sight, and never on one that a search hides", () => {
  const rows = ["old", "new one", "new two"].map((label, at) => choiceRow(at, label, ""));
  const press = (ticked) => {
    const list = new ListState();
    const panel = new ListPanel(list);
    panel.update(panel.settings, [{ letter: "r", target: "rows" }]);
    list.setRows(rows);
    list.toggle(ticked.map((at) => rows[at]));
    list.filter("new");
    return panel.pressLetter("r").rows;
  };
  assert.deepEqual([press([0]), press([0, 2])], [["1"], ["2"]]);
});

test("a search ranks labels before cells, and fuzzy matches last", () => {
  const rows = [
    choiceRow(0, "pale lantern", ""),
    choiceRow(1, "scout", "makes no plan"),
    choiceRow(2, `${"a long label ".repeat(6)}with a plan`, ""),
    choiceRow(3, "worker", ""),
  ];
  const ranked = (filter?) => matchingRows(rows, "Plan", filter).map((row) => row.id);
  assert.deepEqual(ranked(), ["2", "1"]);
  assert.deepEqual(ranked(fuzzyFilter), ["2", "1", "0"]);
});

test("a search finds the rows of other tabs, also from an empty one, and leaves no tick on them", () => {
  const list = new ListState();
  const panel = new ListPanel(list);
  const elsewhere = [choiceRow(0, "deploy on Fridays", ""), choiceRow(1, "logs", "")];
  panel.update({ ...panel.settings, isSearchable: true, elsewhere }, [{ letter: "r", label: "", target: "rows" }]);
  list.setRows([]);
  assert.deepEqual([panel.isSearchable, list.shown], [true, []]);
  list.filter("deploy");
  assert.equal(list.counts, "1 of 2");
  assert.deepEqual(panel.pressLetter("r"), { type: "key", letter: "r", rows: ["0"] });
  list.toggle(list.shown);
  list.filter("");
  assert.deepEqual([list.shown, list.counts], [[], ""]);
});
