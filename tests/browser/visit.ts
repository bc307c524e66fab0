// The playground in Chromium, for tests that use it as a visitor does.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { after, type TestContext } from "node:test";
import type { Page } from "playwright-core";
import { faultsOf, launchChromium } from "../../scripts/harness/browser.ts";
import { servePlayground } from "../../scripts/playground/server.ts";

const [browser, site] = await Promise.all([launchChromium(), servePlayground(0)]);
after(() => browser.close().finally(site.close));

/** A request to any server but the test's own is stopped, and is a fault. */
export async function visit(t: TestContext, { url = site.url, endpoints = [], ...device } = {}) {
  const context = await browser.newContext(device);
  context.setDefaultTimeout(60_000);
  const page = await context.newPage();
  const faults = faultsOf(page);
  const origins = [url, ...endpoints].map((url) => new URL(url).origin);
  await context.route(
    (url) => !origins.includes(url.origin),
    (route) => faults.push(route.request().url()) && route.abort(),
  );
  t.after(() => context.close().then(() => assert.deepEqual(faults, [])));
  const response = await page.goto(url);
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const say = async (text: string) => {
    await page.getByLabel("Message").click();
    await page.keyboard.type(text);
    await page.keyboard.press("Enter");
  };
  const load = (folder: string) => page.locator("#folder").setInputFiles(folder);
  return { page, response, button, say, load, log: page.getByRole("log") };
}

export function folderOf(t: TestContext, name: string, files: Record<string, string>): string {
  const scratch = mkdtempSync(join(tmpdir(), "chalin-"));
  t.after(() => rmSync(scratch, { recursive: true }));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(scratch, name, path)), { recursive: true });
    writeFileSync(join(scratch, name, path), content);
  }
  return join(scratch, name);
}

/** Unpacks the download with the system's `unzip`, as a user would. */
export async function downloaded(page: Page): Promise<Record<string, string>> {
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator("#download").click()]);
  const folder = mkdtempSync(join(tmpdir(), "chalin-"));
  try {
    execFileSync("unzip", ["-q", await download.path(), "-d", folder], { env: { ...process.env, LC_ALL: "C.UTF-8" } });
    const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
    const files = paths.filter((path) => statSync(join(folder, path)).isFile());
    return Object.fromEntries(files.map((path) => [path, readFileSync(join(folder, path), "utf8")]));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
