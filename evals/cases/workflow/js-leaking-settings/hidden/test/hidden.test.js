import assert from "node:assert/strict";
import { test } from "node:test";
import { welcomeMail } from "../src/mail.js";
import { settingsFor } from "../src/settings.js";

test("one shop's mail does not change another's", () => {
  assert.equal(welcomeMail("nord", "a@b.example").from, "Nord <mail@shop.example>");
  assert.deepEqual(welcomeMail("sud", "a@b.example"), {
    from: "Shop <mail@shop.example>",
    to: "a@b.example",
    bcc: ["archive@shop.example"],
    body: "Welcome!\nMerci",
  });
});

test("an array or null replaces the default", () => {
  assert.deepEqual(settingsFor("nord").bcc, ["office@nord.example"]);
  assert.equal(settingsFor("plain").footer, null);
});

for (const shop of ["nord", "sud", "unknown"]) {
  test(`the caller owns every part of the settings of ${shop}`, () => {
    const before = structuredClone(settingsFor(shop));
    const mine = settingsFor(shop);
    mine.sender.address = "changed";
    mine.bcc.push("changed");
    mine.footer.links[0].label = `changed by ${shop}`;
    assert.deepEqual(settingsFor(shop), before);
  });
}
