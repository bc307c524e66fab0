import assert from "node:assert/strict";
import { test } from "node:test";
import { testSite } from "./test-site.ts";

test("the agent's edits are undone and rewound, also after a reload", async (t) => {
  const { tab } = await testSite(t);
  const page = await tab();
  await page.write({ "a.txt": "zero\n.\n.\n.\nmine\n" });
  const edit = (oldText, newText) => page.call("edit", { path: "a.txt", edits: [{ oldText, newText }] });
  await edit("zero", "one");
  await page.call("write", { path: "new/b.txt", content: "b" });
  await edit("one", "two");
  await page.write({ "a.txt": "two\n.\n.\n.\nmine, and more\n" });
  assert.match(await page.prompt("/chalin diff"), /The primary agent's changes.*-one\n\+two/s);
  await page.prompt("/chalin undo");
  assert.equal(await page.read("a.txt"), "one\n.\n.\n.\nmine, and more\n");

  await page.reload({ messages: JSON.parse(await page.page.evaluate(() => JSON.stringify(agent.state.messages))) });
  await page.prompt("/chalin undo");
  await page.prompt("/chalin rewind 1 --conversation");
  assert.match(await page.prompt("/chalin rewind 1"), /The files and the conversation are back/);
  assert.deepEqual(
    [await page.read("a.txt"), await page.read("new/b.txt")],
    ["one\n.\n.\n.\nmine, and more\n", undefined],
  );
  const prompts = await page.page.evaluate(() => agent.state.messages.filter((it) => it.role === "user").length);
  assert.equal(prompts, 1);
  assert.match(await page.page.evaluate(() => rewound.at(-1)), /^\["write"/);
});
