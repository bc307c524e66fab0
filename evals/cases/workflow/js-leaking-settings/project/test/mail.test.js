import assert from "node:assert/strict";
import { test } from "node:test";
import { welcomeMail } from "../src/mail.js";

test("a shop's sender name keeps the default address", () => {
  assert.equal(welcomeMail("nord", "a@b.example").from, "Nord <mail@shop.example>");
});

test("a shop can drop the footer", () => {
  assert.equal(welcomeMail("plain", "a@b.example").body, "Welcome!");
});
