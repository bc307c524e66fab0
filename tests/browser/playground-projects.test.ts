// Loading folders into the playground, and what is kept of them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { downloaded, folderOf, visit } from "./visit.ts";

test("a folder that is loaded before a model is chosen is there, and what it lacks is named", async (t) => {
  const { page, button, load, log } = await visit(t);
  await page.keyboard.press("Escape");
  await page.evaluate(() => {
    navigator.storage.persist = async () => {
      globalThis.wasAskedToKeep = true;
      return true;
    };
  });
  await load(folderOf(t, "site", { "résumé ñ.txt": "a", "big.mp4": "x".repeat(3_000_000), ".git/HEAD": "h" }));
  await button("Start").click();
  await log.getByText("Left out: .git/, big.mp4 (over 2 MB).").waitFor();
  assert.equal(await page.evaluate(() => globalThis.wasAskedToKeep), true);
  await page.reload();
  await button("résumé ñ.txt").waitFor();
  assert.deepEqual(await downloaded(page), { "site/résumé ñ.txt": "a" });
  await log.getByText(/The zip lacks .*: \.git\/, big\.mp4/).waitFor();
});

test("a reload in the middle of loading ends with the whole folder", async (t) => {
  const { page, button, load } = await visit(t);
  await button("Start").click();
  await button("README.md").waitFor();
  const files = Object.fromEntries(Array.from({ length: 200 }, (_, at) => [`f${at}.txt`, `${at}`]));
  // The twentieth file is never written.
  await page.evaluate(() => {
    const { createWritable } = FileSystemFileHandle.prototype;
    let written = 0;
    FileSystemFileHandle.prototype.createWritable = function (...args) {
      return /^f\d/.test(this.name) && ++written === 20 ? new Promise(() => {}) : createWritable.apply(this, args);
    };
  });
  await load(folderOf(t, "many", files));
  await page.getByText("Loading files: 19 of 200").waitFor();
  await page.reload();
  await button("f199.txt").waitFor();
  const expected = Object.fromEntries(Object.entries(files).map(([path, text]) => [`many/${path}`, text]));
  assert.deepEqual(await downloaded(page), expected);
});

test("two folders of one name are two projects, and a cancelled load changes nothing", async (t) => {
  const { page, button, say, load, log } = await visit(t);
  await button("Start").click();
  await button("README.md").waitFor();
  const first = folderOf(t, "app", { "one.txt": "1" });
  await load(first);
  await button("one.txt").waitFor();
  await say("/chalin memory add The first app is deployed on Fridays");
  await log
    .getByText(/memory-\w+/)
    .first()
    .waitFor();

  await button("Load the sample").click();
  await button("Replace it").waitFor();
  await page.keyboard.press("Escape");
  await say("/chalin memory search deployed");
  await log.getByText("/chalin memory search deployed").waitFor();
  assert.match(await log.innerText(), /^\/chalin memory add/);

  await load(folderOf(t, "app", { "two.txt": "2" }));
  await button("Load it as a new project, app (2)").click();
  await button("two.txt").waitFor();
  await button("Memory").click();
  await page.getByRole("tab", { name: /^Active( 0)?$/ }).waitFor();
  await page.keyboard.press("Escape");

  await load(first);
  await button("Open app as it is here").click();
  await button("one.txt").waitFor();
  await button("Memory").click();
  await page.getByRole("tab", { name: "Active 1" }).waitFor();
});

test("a file that cannot be written is named, and its load is not begun again over later work", async (t) => {
  const { page, button, load, log } = await visit(t);
  await button("Start").click();
  await button("README.md").waitFor();
  await load(folderOf(t, "odd", { "a.txt": "a", "x\\": "x" }));
  await log.getByText(/Left out: x/).waitFor();
  await page.reload();
  await button("a.txt").waitFor();
  assert.doesNotMatch(await log.innerText(), /Left out/);
});

test("an idle tab leaves the conversation of another as it is", async (t) => {
  const { page, button, say, log } = await visit(t);
  await button("Start").click();
  await button("README.md").waitFor();
  const idle = await page.context().newPage();
  await idle.goto(page.url());
  await idle.getByRole("button", { name: "README.md" }).waitFor();
  await say("Hello");
  await log.getByText("I am a script").waitFor();
  await button("Stop").waitFor({ state: "hidden" });
  await idle.getByLabel("Message").pressSequentially("/chalin status\n");
  await idle.getByRole("heading", { name: /routing is on/ }).waitFor();
  await idle.getByRole("button", { name: "Stop" }).waitFor({ state: "hidden" });
  await page.reload();
  await log.getByText("I am a script").waitFor();
});
