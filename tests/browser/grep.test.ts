// `grep` in Chromium, where it matches in a worker of its own.
import assert from "node:assert/strict";
import { test } from "node:test";
import { until } from "../pi/harness/scene.ts";
import { testSite } from "./test-site.ts";

const ENDLESS = { pattern: "(\\w+\\s*)+\\(" };
const FILES = { "a.js": "call(1)", "b.js": "word".repeat(30) };

test("a pattern that backtracks leaves the page awake, and ends on an abort or at the time limit", async (t) => {
  const tab = await (await testSite(t)).tab();
  const hasWorkers = (count) => until(t, () => tab.page.workers().length === count);
  await tab.write(FILES);
  assert.equal(tab.page.workers().length, 1);

  const aborted = tab.call("grep", ENDLESS);
  await tab.page.waitForFunction(() => toWorker.some((it) => it.includes('"text":"wordword')));
  assert.match(await tab.prompt("/chalin status"), /\w/);
  await tab.page.evaluate(() => chalin.abort());
  assert.match((await aborted).text, /abort/i);
  await hasWorkers(1);

  const { isError, text } = await tab.call("grep", ENDLESS);
  assert.ok(isError);
  assert.match(text, /stopped in b.js, after 5 seconds.*backtracks.*literal/);
  assert.equal((await tab.call("grep", { pattern: "\\w\\(" })).text, "a.js:1: call(1)");
  await hasWorkers(1);
});

test("grep says so when its worker can no longer be fetched", async (t) => {
  const tab = await (await testSite(t)).tab();
  await tab.write(FILES);
  await tab.page.context().route("**/worker.js", (route) => route.fulfill({ status: 404 }));
  assert.match((await tab.call("grep", { pattern: "call" })).text, /could not start its worker/);
});
