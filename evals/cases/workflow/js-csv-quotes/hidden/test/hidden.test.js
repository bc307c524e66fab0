import assert from "node:assert/strict";
import { test } from "node:test";
import { readContacts } from "../src/contacts.js";
import { parseCsv } from "../src/csv.js";

const cases = [
  ['"Acme, Inc.","say ""hi"""', [["Acme, Inc.", 'say "hi"']]],
  ['"a\r\n\r\nb",c\r\n', [["a\r\n\r\nb", "c"]]],
  ["a\r\n\r\n\nb", [["a"], ["b"]]],
  ['a\n""\n""', [["a"], [""], [""]]],
  ["a,", [["a", ""]]],
  [",\n", [["", ""]]],
  ['5" disk, "b" ', [['5" disk', ' "b" ']]],
  ['\uFEFF"a",b', [["a", "b"]]],
  ["", []],
];

for (const [text, rows] of cases) {
  test(`reads ${JSON.stringify(text)}`, () => assert.deepEqual(parseCsv(text), rows));
}

for (const text of ['a,"b', '"a""', '"a"b,c', '"a" ,c']) {
  test(`refuses ${text}`, () => assert.throws(() => parseCsv(text), SyntaxError));
}

test("a short row is filled with empty fields", () => {
  assert.deepEqual(readContacts("\uFEFFname,city\r\nAcme\r\n"), [{ name: "Acme", city: "" }]);
  assert.deepEqual(readContacts(""), []);
});
