// `chalin.folder`: what reaches the user's folder, and what never does.
import assert from "node:assert/strict";
import { test } from "node:test";
import { testSite } from "./test-site.ts";
import { userFolder } from "./user-folder.ts";

async function opened(t, files) {
  const tab = await (await testSite(t)).tab();
  const disk = userFolder(tab.page, "notes");
  await disk.change(files);
  await (await disk.handle()).evaluate((handle) => chalin.folder.open(handle));
  const run = (verb) => tab.page.evaluate((verb) => chalin.folder[verb]().then(() => shown.splice(0).join("\n")), verb);
  const remove = (path) => tab.page.evaluate((path) => chalin.files.remove(path), path);
  const unwritten = () => tab.page.evaluate(async () => (await chalin.folder.status()).unwritten);
  return { tab, disk, run, remove, unwritten, greeting: await run("read") };
}

test("only what was shown and approved is written, and never git's or Chalin's own files", async (t) => {
  const kept = { ".git/HEAD": "ref", "logo.png": "\x89\0\xff" };
  const before = { ...kept, "a.txt": "one\r\ntwo\r\n", "old/deep/b.txt": "b\n", swap: "file" };
  const { tab, disk, run, remove, unwritten, greeting } = await opened(t, before);
  assert.match(greeting, /Left out: \.git\/\./);
  assert.match(await run("write"), /notes has all changes/);

  await Promise.all([remove("old"), remove("swap")]);
  await tab.write({ "a.txt": "one\r\n2\u202e\r\n", "swap/in.txt": "", ".git/HEAD": "x", "lib/.GIT./config": "x" });
  await tab.page.evaluate(() => chalin.files.write("new/icon.bin", new Uint8Array([0, 255])));
  await tab.prompt("/chalin memory add Notes are deployed on Fridays");
  tab.answer = (_text, choices) => choices.indexOf("Cancel");
  await run("write");
  assert.deepEqual(await disk.contents(), before);
  for (const wanted of [
    "Write 5 changes to notes?",
    "- lib/.GIT.: this name is never written",
    "- new/icon.bin: new, not text, 2 bytes",
    "@@ -1,2 +1,2 @@\n one\n-two\n+2\\u{202e}\n",
    "+++ /dev/null\n@@ -1,1 +0,0 @@\n-b\n",
  ])
    assert.ok(tab.asked.at(-1).includes(wanted), `${wanted} is not in ${tab.asked.at(-1)}`);

  tab.answer = async (text, choices) => {
    if (text.includes("Write 5 changes")) return choices.indexOf("Choose file by file");
    if (text.includes("icon.bin")) await tab.write({ "new/icon.bin": "never shown" });
    return choices.indexOf(text.includes("a.txt") ? "Skip" : "Write");
  };
  assert.match(await run("write"), /Wrote 4 changes/);
  const after = { ...kept, "a.txt": before["a.txt"], "new/icon.bin": "\0\xff", "swap/in.txt": "" };
  assert.deepEqual(await disk.contents(), after);
  assert.deepEqual(await unwritten(), ["a.txt", "new/icon.bin"]);

  await tab.reload({ hasUi: false });
  await run("write");
  assert.deepEqual(await disk.contents(), after, "nobody could approve");
});

test("a file that changed in the folder is not overwritten, and both versions can be kept", async (t) => {
  const names = ["both.txt", "late.txt", "theirs.txt", "gone.txt", "gone-edited.txt", "kept.txt", "grows.log"];
  const large = "x".repeat(2_200_000);
  const files = { ...Object.fromEntries(names.map((name) => [name, "old"])), "big.mp4": large };
  const { tab, disk, run, remove, unwritten, greeting } = await opened(t, files);
  assert.match(greeting, /big\.mp4 \(over 2 MB\)/);
  const mine = ["both.txt", "late.txt", "gone-edited.txt", "big.mp4", "new.txt"];
  await tab.write(Object.fromEntries(mine.map((name) => [name, "mine"])));
  await remove("kept.txt");
  const theirs = { "both.txt": "OLD", "theirs.txt": "theirs", "kept.txt": "theirs", "new.txt": "theirs" };
  await disk.change({ ...theirs, "gone.txt": null, "gone-edited.txt": null, "grows.log": large });

  tab.answer = () => disk.change({ "late.txt": "typed during the question" }).then(() => 0);
  assert.match(await run("write"), /Nothing was written.*both\.txt: it has changed.*late\.txt: it has changed/s);
  const onDisk = { ...theirs, "late.txt": "typed during the question", "big.mp4": 2_200_000, "grows.log": 2_200_000 };
  assert.deepEqual(await disk.contents(), onDisk);

  tab.answer = (_text, choices) => choices.indexOf("Leave them");
  await run("read");
  const here = (...paths) => Promise.all(paths.map(tab.read));
  const first = await here("both.txt", "theirs.txt", "gone.txt", "grows.log");
  assert.deepEqual(first, ["mine", "theirs", undefined, undefined]);
  tab.answer = (_text, choices) => choices.indexOf("Keep both");
  assert.match(await run("read"), /both\.txt: the version from here is now both\.browser\.txt/);
  assert.deepEqual(await here("both.txt", "both.browser.txt", "kept.txt"), ["OLD", "mine", "theirs"]);
  assert.deepEqual(await unwritten(), mine.map((name) => name.replace(".", ".browser.")).sort());
  assert.deepEqual(await disk.contents(), onDisk);
});

test("a failed write leaves the file as it was, and a folder that is gone deletes nothing", async (t) => {
  const { tab, disk, run, unwritten } = await opened(t, { "a.txt": "a" });
  await tab.write({ "a.txt": "changed", "new/full.txt": "changed", "fits.txt": "fits" });
  await tab.page.evaluate(() => {
    const { write } = FileSystemWritableFileStream.prototype;
    FileSystemWritableFileStream.prototype.write = function (data) {
      return data.length === "changed".length ? Promise.reject(new Error("the disk is full")) : write.call(this, data);
    };
  });
  assert.match(await run("write"), /Wrote 1 change.*a\.txt: the disk is full.*full\.txt: the disk is full/s);
  assert.deepEqual(await disk.contents(), { "a.txt": "a", "fits.txt": "fits" });
  assert.deepEqual(await unwritten(), ["a.txt", "new/full.txt"]);

  await tab.page.evaluate(async () =>
    (await navigator.storage.getDirectory()).removeEntry("notes", { recursive: true }),
  );
  await assert.rejects(run("read"), /notes has been moved or deleted/);
  assert.equal(await tab.read("fits.txt"), "fits");
});
