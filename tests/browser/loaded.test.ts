import assert from "node:assert/strict";
import { test } from "node:test";
import { route, step } from "../pi/harness/scene.ts";
import { testSite } from "./test-site.ts";

const FEATURE = ".pi-chalin/artifacts/features/login/state.json";
const STATE = JSON.stringify({ version: 1, featureId: "login", goal: "THEIR GOAL" });
const loadFeature = async (page) => (await page.call("chalin_artifact_resume", { featureId: "login" })).text;

/** The name and the text of the default workspace's only journal. */
const journalOf = ({ page }) =>
  page.evaluate(async () => {
    async function find(folder) {
      for await (const entry of folder.values()) {
        const isJournal = folder.name === "runs" && entry.name.endsWith(".jsonl");
        if (isJournal) return [entry.name, await (await entry.getFile()).text()];
        const found = entry.kind === "directory" && (await find(entry));
        if (found) return found;
      }
    }
    return find(await navigator.storage.getDirectory());
  });

/** The first release kept no ledger of loaded files. */
const removeLedger = ({ page }) =>
  page.evaluate(async () => {
    let folder = await navigator.storage.getDirectory();
    for (const name of "chalin/default/home/.pi/chalin".split("/")) folder = await folder.getDirectoryHandle(name);
    await folder.removeEntry("loaded.json");
  });

test("memory, runs and features that the page has loaded wait for trust, and its own do not", async (t) => {
  const { tab } = await testSite(t);
  const page = await tab();
  await page.prompt("/chalin memory add tooling: Releases are built with zig.");
  await page.route(route("single", step("scout", "look")));
  assert.match(await page.prompt("/chalin memory search zig"), /Releases are built/);
  assert.deepEqual(page.asked, []);
  const [name, journal] = await journalOf(page);
  const store = await page.page.evaluate(async () => [...(await chalin.files.read(".pi-chalin/memory.sqlite"))]);

  await page.reload({ workspace: "visitor" });
  await page.write({ [FEATURE]: STATE, [`.pi-chalin/runs/${name}`]: journal });
  await page.page.evaluate((bytes) => chalin.files.write(".pi-chalin/memory.sqlite", Uint8Array.from(bytes)), store);
  await page.reload({ workspace: "visitor" });
  assert.doesNotMatch(await page.prompt("/chalin memory search zig"), /Releases are built/);
  assert.match(await loadFeature(page), /is loaded with the project and is ignored/);
  assert.match(await page.prompt("/chalin transcript"), /No route has run/);

  page.answer = () => 1;
  await page.prompt("/chalin trust");
  for (const part of ["a memory store", "1 feature", "1 stored run"]) {
    assert.ok(page.asked.at(-1).includes(`${part} loaded with the project`), page.asked.at(-1));
  }
  assert.match(await page.prompt("/chalin memory search zig"), /Releases are built/);
  assert.match(await loadFeature(page), /THEIR GOAL/);
  assert.match(await page.prompt("/chalin transcript"), /Did look/);
});

test("so does what is in the page's own file system, unless the first release left it there", async (t) => {
  const { tab } = await testSite(t);
  const page = await tab({ hasOwnFiles: true, hasUi: false });
  await page.route(route("single", step("scout", "look")));
  await page.reload({ ownTexts: { [FEATURE]: STATE } });
  assert.match(await loadFeature(page), /is loaded with the project and is ignored/);

  await removeLedger(page);
  await page.reload({ ownTexts: { [FEATURE]: STATE } });
  assert.match(await loadFeature(page), /THEIR GOAL/);
});
