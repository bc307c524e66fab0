// The playground's main story in headless Firefox, with real key presses.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DEMO_PROMPT } from "../../playground/demo-script.ts";
import { findBrowser } from "../../scripts/harness/browser.ts";
import { servePlayground } from "../../scripts/playground/server.ts";
import { loadPuppeteer } from "../../scripts/setup.mjs";

test("in Firefox a route is approved, its memory outlasts a reload, and it is undone", async (t) => {
  const executablePath = findBrowser("Firefox", ["firefox-esr", "firefox"]);
  const browser = await loadPuppeteer().launch({ browser: "firefox", executablePath, timeout: 120_000 });
  t.after(() => browser.close());
  const site = await servePlayground(0);
  t.after(site.close);
  const [page, faults] = [await browser.newPage(), []];
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  const find = (selector: string, text: string) => page.locator(`${selector}::-p-text(${JSON.stringify(text)})`);
  const click = (label: string) => find("button:not([aria-disabled=true])", label).click();
  const dialogClosed = () => page.waitForSelector("dialog[open]", { hidden: true });
  /** Into whatever has the focus, which after a dialog must be the field again. */
  const say = (text: string) => page.keyboard.type(`${text}\n`);

  await page.goto(site.url);
  await click("Start");
  await find("#files ", "README.md").wait();
  await page.locator("#prompt").click();
  await say(DEMO_PROMPT);
  await click("Approve once");
  await find("#log ", "gives you the project").wait();
  await say("/chalin memory");
  await find("dialog ", "median of an even count").wait();
  await page.keyboard.press("a");
  await find("dialog ", "Active 1").wait();

  await page.reload();
  await find("#log ", "gives you the project").wait();
  await click("Memory");
  await find("dialog ", "Active 1").wait();
  await page.keyboard.press("Escape");
  await dialogClosed();
  await click("stats.js");
  await find("dialog ", "const middle").wait();
  await page.keyboard.press("Escape");
  await dialogClosed();

  await page.locator("#prompt").click();
  await say("/chalin undo");
  await find("#log ", "brings its changes back").wait();
  await click("stats.js");
  await find("dialog ", "values.toSorted();").wait();
  assert.deepEqual(faults, []);
});
