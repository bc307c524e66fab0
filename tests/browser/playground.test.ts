// The playground as a visitor uses it, in headless Chromium.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { DEMO_PROMPT } from "../../playground/demo-script.ts";
import { SAMPLE } from "../../playground/sample.ts";
import { startModelServer } from "../../scripts/harness/model-server.ts";
import { downloaded, folderOf, visit } from "./visit.ts";

test("the demo goes from a request to a download, and a reload or a second tab loses nothing", async (t) => {
  const { page, response, button, say, log } = await visit(t);
  assert.match(response?.headers()["content-security-policy"] ?? "", /script-src 'self' 'wasm-unsafe-eval';/);
  let modulesFetched = 0;
  page.context().on("request", (request) => request.url().endsWith(".wasm") && modulesFetched++);
  await button("Start").click();
  await button("Demo: scripted model").waitFor();
  await button(DEMO_PROMPT).click();
  await page.getByRole("alertdialog").getByRole("button", { name: "Approve once" }).click();

  await page.getByRole("group", { name: "At work" }).getByText("scout").waitFor();
  await say("/chalin activity");
  await page.getByRole("option", { name: /waiting check/ }).waitFor();
  await page.getByRole("option", { name: /done check/ }).waitFor();
  await log.getByText("gives you the project").waitFor();
  const [exported] = await Promise.all([page.waitForEvent("download"), button("export").click()]);
  assert.match(await readFile(await exported.path(), "utf8"), /complete<\/h1>.*>\+ {2}const middle = /s);
  await page.getByText(`Exported as the download ${exported.suggestedFilename()}`).waitFor();
  await button("diff").click();
  await page.getByRole("dialog").getByText("+  const middle = (sorted.length - 1) / 2;").waitFor();
  await button("Close").click();
  assert.match(await log.locator(".tool").nth(1).innerText(), /^route .*✓.*complete/s);
  assert.equal(modulesFetched, 1, "the transcript needs no instance of its own");
  await page.getByRole("group", { name: "At work" }).waitFor({ state: "hidden" });

  await button("Memory").click();
  await page.getByRole("option", { name: /median of an even count/ }).waitFor();
  await page.keyboard.press("a");
  await page.getByRole("tab", { name: "Active 1" }).waitFor();

  await page.reload();
  await button("Memory").click();
  await page.getByRole("tab", { name: "Active 1" }).waitFor();
  await page.keyboard.press("Escape");
  await button("Activity").click();
  await page.getByRole("option", { name: /done check/ }).waitFor();
  await page.keyboard.press("Escape");

  const files = await downloaded(page);
  const expected = Object.keys(SAMPLE).map((path) => `stats/${path}`);
  assert.deepEqual(Object.keys(files), expected);
  const { median } = await import(`data:text/javascript,${encodeURIComponent(files["stats/src/stats.js"] ?? "")}`);
  assert.deepEqual([median([10, 9, 2]), median([4, 1, 3, 2])], [9, 2.5]);

  await button("Load the sample").click();
  await button("Replace it").click();
  await button("src/stats.js").click();
  await page.getByRole("dialog", { name: "src/stats.js" }).getByText("values.toSorted();").waitFor();

  const second = await page.context().newPage();
  await second.goto(page.url());
  await second.getByRole("button", { name: "README.md" }).waitFor();
  await page.close();
  await second.getByRole("button", { name: "Memory" }).click();
  await second.getByRole("tab", { name: "Active 1" }).waitFor();
});

test("an endpoint works on a loaded folder, and its key is kept only on request", async (t) => {
  const server = await startModelServer(
    async ({ last, turn, closed }) => {
      if (last === "Wait") await closed;
      if (last === "Fail") return { status: 401, text: "wrong key" };
      if (last === "Hello") return { text: "Hello again." };
      return turn === 0 ? { calls: [["write", { path: "új.txt", content: "new" }]] } : { text: "Wrote <b>it</b>." };
    },
    { main: 128_000 },
  );
  t.after(server.close);
  const { page, button, say, load, log } = await visit(t, { endpoints: [server.url] });
  const isKeyStored = () => page.evaluate(() => JSON.stringify([localStorage, sessionStorage]).includes("test-key"));
  const key = page.getByLabel("API key");

  await page.getByLabel("Your own endpoint").check();
  await page.getByLabel("Base URL").fill(server.url);
  await page.getByRole("textbox", { name: "Model", exact: true }).fill("main");
  await key.fill("test-key");
  await button("Start").click();
  await load(folderOf(t, "notes", { "src/a.txt": "old", "node_modules/b.js": "old" }));
  await log.getByText("Left out: node_modules/.").waitFor();

  const sent = page.waitForRequest((request) => request.url().startsWith(server.url) && request.method() === "POST");
  await say("Write a file");
  assert.equal((await sent).headers().authorization, "Bearer test-key");
  await log.getByText("Wrote <b>it</b>.").waitFor();
  await button("új.txt").waitFor();
  assert.ok(server.requests[0]?.tools.includes("chalin_route"));
  assert.deepEqual(await downloaded(page), { "notes/src/a.txt": "old", "notes/új.txt": "new" });

  await say("Fail");
  await log.getByText(/The model did not answer: .*wrong key/).waitFor();
  await button("Stop").waitFor({ state: "hidden" });
  await Promise.all([page.waitForRequest((request) => request.url().startsWith(server.url)), say("Wait")]);
  await button("Stop").click();
  await log.getByText("Stopped.").waitFor();

  await page.getByLabel("Message").fill("/chalin stat");
  await page.getByRole("option", { name: /^status/ }).click();
  await page.keyboard.press("Enter");
  await log.getByRole("heading", { name: /routing is on/ }).waitFor();

  assert.equal(await isKeyStored(), false);
  await page.reload();
  assert.deepEqual([await page.getByLabel("Base URL").inputValue(), await key.inputValue()], [server.url, ""]);
  await key.fill("test-key");
  await page.getByLabel("Keep the key").check();
  await button("Start").click();
  await page.reload();
  await button("új.txt").waitFor();
  await say("Hello");
  await log.getByText("Hello again.").waitFor();
  assert.equal(await isKeyStored(), true);
  assert.deepEqual(server.rejected, []);
});
