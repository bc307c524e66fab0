import assert from "node:assert/strict";
import { test } from "node:test";
import { readContacts } from "../src/contacts.js";

test("the first row names the fields", () => {
  assert.deepEqual(readContacts("name,city\nAcme,Oslo\n"), [{ name: "Acme", city: "Oslo" }]);
});

test("an empty file has no contacts", () => {
  assert.deepEqual(readContacts(""), []);
});
