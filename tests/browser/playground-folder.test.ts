// Opening a real folder in the playground, and writing back to it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DEMO_PROMPT } from "../../playground/demo-script.ts";
import { SAMPLE } from "../../playground/sample.ts";
import { userFolder } from "./user-folder.ts";
import { folderOf, visit } from "./visit.ts";

/** As Chromium does for a folder on disk: after a reload it asks again, and only during a gesture. */
function askForPermission() {
  FileSystemHandle.prototype.requestPermission = async () => {
    if (!navigator.userActivation.isActive) throw new DOMException("User activation is required", "SecurityError");
    return globalThis.permission ?? "granted";
  };
}

test("a run's change reaches the folder after a reload and an approval, and so does its undo", async (t) => {
  const { page, button, say, load, log } = await visit(t);
  await page.addInitScript(askForPermission);
  const disk = userFolder(page, "mine");
  const before = { ...SAMPLE, ".git/HEAD": "ref" };
  await disk.change(before);
  await disk.choose();
  await page.keyboard.press("Escape");
  // A copy that was loaded first must not take the opened folder's place at the next start.
  await load(folderOf(t, "mine", { "other.txt": "other" }));
  await button("Start").waitFor();
  await page.keyboard.press("Escape");
  await button("Open a folder…").click();
  await button("Start").click();
  await log.getByText("Left out: .git/.").waitFor();
  await say(DEMO_PROMPT);
  await button("Approve once").click();
  const reminder = page.getByText("2 changed files are not in the folder mine yet.");
  await log.getByText("gives you the project").waitFor();
  await reminder.waitFor();
  assert.deepEqual(await disk.contents(), before);

  await page.reload();
  await reminder.waitFor();
  await page.evaluate(() => Object.assign(globalThis, { permission: "denied" }) && undefined);
  await button("Review and write…").click();
  await log.getByText("The browser did not let this page change mine.").waitFor();
  await page.evaluate(() => delete globalThis.permission);
  await button("Review and write…").click();
  await page.getByRole("alertdialog").getByText("const middle =").waitFor();
  await button("Write").click({ trial: true });
  await page.keyboard.press("Enter");
  await log.getByText("Wrote 2 changes to mine").waitFor();
  await reminder.waitFor({ state: "hidden" });
  const written = await disk.contents();
  assert.deepEqual(Object.keys(written).sort(), Object.keys(before).sort());
  assert.match(written["src/stats.js"], /const middle/);

  await disk.change({ "notes.txt": "from my editor" });
  await button("Read the folder's changes").click();
  await button("notes.txt").waitFor();
  await say("/chalin undo");
  await reminder.waitFor();
  await button("Write to the folder…").click();
  await button("Write").click();
  await reminder.waitFor({ state: "hidden" });
  assert.deepEqual(await disk.contents(), { ...before, "notes.txt": "from my editor" });
});

test("a folder is known again, a reading that was cut short goes on, and a loaded copy is never written", async (t) => {
  const { page, button, load, log } = await visit(t);
  await button("Start").click();
  await button("README.md").waitFor();
  const [first, second] = [userFolder(page, "work/app"), userFolder(page, "play/app")];
  await first.change({ "one.txt": "1", "stuck.txt": "whole" });
  await second.change({ "two.txt": "2" });
  await page.evaluate(() => {
    const { createWritable } = FileSystemFileHandle.prototype;
    FileSystemFileHandle.prototype.createWritable = function (...args) {
      if (this.name !== "stuck.txt") return createWritable.apply(this, args);
      globalThis.isStuck = true;
      return new Promise(() => {});
    };
  });
  const open = (folder) => folder.choose().then(() => button("Open a folder…").click());
  await open(first);
  while (!(await page.evaluate(() => globalThis.isStuck)))
    await page.evaluate(() => new Promise(requestAnimationFrame));
  await page.reload();
  await button("Read the rest").click();
  await log.getByText("Opened app").waitFor();
  await button("stuck.txt").click();
  await page.getByRole("dialog").getByText("whole").waitFor();
  await page.keyboard.press("Escape");

  await open(userFolder(page, "work/app/.git"));
  await log.getByText(".git cannot be a project.").waitFor();
  await open(second);
  await page.getByRole("heading", { name: "Project · app (2)" }).waitFor();
  await open(first);
  await log.getByText("Nothing has changed in app").waitFor();
  await button("one.txt").waitFor();

  await load(folderOf(t, "app", { "three.txt": "3" }));
  await button("Replace the files of app").click();
  await button("three.txt").waitFor();
  await button("Write to the folder…").waitFor({ state: "hidden" });

  await page.addInitScript(() => delete globalThis.showDirectoryPicker);
  await page.reload();
  await button("three.txt").waitFor();
  assert.deepEqual([await button("Open a folder…").count(), await button("Load a copy of a folder…").count()], [0, 1]);
});
