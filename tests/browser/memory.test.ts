import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { headless } from "../../scripts/harness/headless.ts";
import { Sandbox } from "../../scripts/harness/sandbox.ts";
import { route, step, until, write } from "../pi/harness/scene.ts";
import { testSite } from "./test-site.ts";

const DECISION = { category: "decision", content: "Invoices are rounded with bankers rounding." };
const QUESTION = "How are invoices rounded?";

async function exported(page) {
  const file = `${crypto.randomUUID()}.jsonl`;
  await page.prompt(`/chalin memory export ${file}`);
  const lines = (await page.read(file)).trim().split("\n");
  return lines.flatMap((line) => JSON.parse(line).record?.content ?? []);
}

test("memory waits for review across a reload, and moves to the terminal and back", async (t) => {
  const { tab, requests } = await testSite(t);
  const page = await tab();
  const { record } = (await page.call("chalin_memory_write", DECISION)).details;
  assert.equal(record.status, "pending");

  await page.reload();
  assert.match(await page.prompt("/chalin memory"), /bankers rounding/);
  await page.prompt(QUESTION);
  assert.equal(requests().at(-1).last, QUESTION);
  await page.prompt(`/chalin memory approve ${record.id}`);
  await page.prompt("/chalin memory add --user tooling: Always indent with tabs.");
  await page.reload();
  await page.page.evaluate((text) => agent.prompt(text), QUESTION);
  assert.match(requests().at(-1).last, /bankers rounding/);
  assert.match(await page.prompt("/chalin memory search indent"), /with tabs/);

  const sandbox = new Sandbox();
  const terminal = await headless(sandbox.project, sandbox.home);
  t.after(() => terminal.close().then(() => sandbox.remove()));
  await page.prompt("/chalin memory export out.jsonl");
  sandbox.write({ "in.jsonl": await page.read("out.jsonl") });
  assert.match(await terminal.command("memory import in.jsonl"), /^Imported/);
  assert.match(await terminal.prompt(QUESTION), /bankers rounding/);
  await terminal.command("memory add tooling: Releases are built with zig.");
  await terminal.command("memory export back.jsonl");
  await page.write({ "back.jsonl": readFileSync(join(sandbox.project, "back.jsonl"), "utf8") });
  await page.page.evaluate(() => chalin.files.remove(".pi-chalin"));
  assert.doesNotMatch(await page.prompt("/chalin memory search invoices"), /bankers rounding/);
  await page.prompt("/chalin memory import back.jsonl");
  assert.match(await page.prompt("/chalin memory search invoices"), /bankers rounding/);
  assert.match(await page.prompt("/chalin memory search zig"), /Releases are built/);
});

test("two tabs write at once, and lose nothing when one closes in the middle", async (t) => {
  const { tab } = await testSite(t);
  const [first, second] = [await tab(), await tab()];
  const acknowledged = { first: [], second: [] };
  let isDone = false;
  async function keepWriting(page, name) {
    for (let count = 0; !isDone; count++) {
      const content = `The ${name} tab knows fact${count}.`;
      assert.match(await page.prompt(`/chalin memory add tooling: ${content}`), /memory-/);
      acknowledged[name].push(content);
    }
  }
  const closing = keepWriting(first, "first").catch((error) => assert.match(error.message, /closed/));
  const staying = keepWriting(second, "second");
  await Promise.race([
    closing,
    staying,
    until(t, () => acknowledged.first.length >= 4 && acknowledged.second.length >= 4),
  ]);
  await first.page.close();
  const before = acknowledged.second.length;
  await Promise.race([staying, until(t, () => acknowledged.second.length >= before + 3)]);
  isDone = true;
  await Promise.all([closing, staying]);

  const stored = await exported(second);
  assert.deepEqual(
    Object.values(acknowledged)
      .flat()
      .filter((content) => !stored.includes(content)),
    [],
  );
  await second.reload({ workspace: "another" });
  assert.doesNotMatch(await second.prompt("/chalin memory search tab knows"), /fact\d/);
});

test("what a tab had half written when it closed is rolled back", async (t) => {
  const { tab } = await testSite(t);
  const [dying, other] = [await tab(), await tab()];
  await dying.prompt("/chalin memory add tooling: Releases are built with zig.");
  // Emptying the journal is the commit, so the database has the new pages by then.
  await dying.page.workers()[0].evaluate(() => {
    FileSystemSyncAccessHandle.prototype.truncate = () => {
      new BroadcastChannel("test").postMessage("committing");
      for (;;);
    };
  });
  await other.page.evaluate(() => {
    globalThis.channel = new BroadcastChannel("test");
    globalThis.committing = new Promise((resolve) => channel.addEventListener("message", () => resolve()));
  });
  dying.prompt("/chalin memory add tooling: Nobody was told of this.").catch(() => {});
  await other.page.evaluate(() => committing);
  await dying.page.close();
  assert.deepEqual(await exported(other), ["Releases are built with zig."]);
});

test("without OPFS all works in memory, and the status says so", async (t) => {
  const { tab } = await testSite(t, { change: [write("a.txt", "A")] });
  const page = await tab({
    before: () => {
      StorageManager.prototype.getDirectory = () => Promise.reject(new DOMException("", "SecurityError"));
    },
  });
  assert.equal(await page.page.evaluate(() => chalin.isPersistent), false);
  assert.match(await page.prompt("/chalin status"), /OPFS/);
  await page.prompt("/chalin memory add tooling: Releases are built with zig.");
  assert.deepEqual(await exported(page), ["Releases are built with zig."]);
  await page.route(route("single", step("worker", "change")));
  assert.equal(await page.read("a.txt"), "A");
  await page.prompt("/chalin undo");
  assert.equal(await page.read("a.txt"), undefined);
});
