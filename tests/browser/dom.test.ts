// The DOM renderer in headless Chromium under a strict policy, with the test in the core's place.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { after, type TestContext, test } from "node:test";
import type { Locator } from "playwright-core";
import type { Body, Gesture, Graph, Panel, PortTable, Row, Screen } from "../../js/core/protocol.ts";
import type { Port, PortGroup } from "../../js/core/types.ts";
import { bundle, faultsOf, launchChromium, serve } from "../../scripts/harness/browser.ts";

type Name = keyof PortGroup<"ui">;

const [browser, site] = await Promise.all([launchChromium(), bundle("js/browser/dom/index.ts").then(serve)]);
after(() => browser.close().finally(site.close));

async function openPage(t: TestContext) {
  const page = await browser.newPage();
  const faults = faultsOf(page);
  t.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  page.setDefaultTimeout(20_000);
  await page.goto(site.url);
  const ui = await page.evaluateHandle(async (url) => {
    const { domUi }: typeof import("../../js/browser/dom/index.ts") = await import(url);
    const [field, place] = [document.createElement("input"), document.createElement("div")];
    field.ariaLabel = "The page's own";
    document.body.append(field, place);
    field.focus();
    return domUi(place);
  }, "/page.js");

  async function request<Of extends Name>(name: Of, input: PortTable[Of]["input"]) {
    const sent = await ui.evaluateHandle(
      (ports, [name, json]) => {
        const life = new AbortController();
        return { life, reply: (ports[name] as Port<Name>)(JSON.parse(json), { signal: life.signal, pulse() {} }) };
      },
      [name as Name, JSON.stringify(input)] as const,
    );
    return {
      reply: () => sent.evaluate(async (it) => (await it.reply) ?? null) as Promise<PortTable[Of]["output"]>,
      abort: () => sent.evaluate((it) => it.life.abort()),
    };
  }
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const show = (panel: Panel) => request("ui.panel", { type: "panel", panel });
  return { page, request, press, button, show };
}

const hasFocus = (locator: Locator) => locator.evaluate((element) => element === document.activeElement);
const isReady = (button: Locator) => button.click({ trial: true });
const screenOf = (title: string, ...parts: Screen["parts"]): Screen => ({ title, tone: "info", parts });
const row = (id: string, more: Partial<Row> = {}): Row => ({
  ...{ id, group: "", mark: "plain", lead: "", label: id, cells: [], shortcut: null, without: "" },
  ...more,
});
const panelOf = (id: string, body: Body, more: Partial<Panel> = {}): Panel => ({
  ...{ id, trail: [id], summary: "", tabs: [], notice: null, body, keys: [] },
  ...more,
});
const listOf = (rows: Row[], hasPreviews = false): Body => ({
  ...{ type: "list", rows, empty: "Nothing yet.", opens: "open", hasPreviews, isSearchable: true },
});

test("outside text stays text in every part of a screen and in a card", async (t) => {
  const { page, request } = await openPage(t);
  const text = "<img src=x><b>bold</b>";
  const passage = { heading: text, text };
  const screen = screenOf(
    text,
    { type: "text", text },
    { type: "fields", fields: [{ label: text, value: text }] },
    { type: "list", heading: text, items: [{ mark: "failed", label: text, details: [text] }] },
    { type: "actions", actions: [{ command: text, label: text }] },
    { type: "comparison", sides: [passage, passage] },
    ...(["plain", "markdown", "diff"] as const).map((format) => ({ type: "passage" as const, format, passage })),
  );
  await request("ui.show", { screen, text });
  const markdown =
    "1. **one** `two`\n   - three\n\n![chart](/chart.png)\n\n| a | b |\n|---|---|\n| 1 | 2 |\n```\n# code";
  await request("ui.card", { text: markdown, more: text, diff: "@@ -1 +1 @@\n--- old\n+new", markdown: true });
  await page.getByText("Details").click();
  await page.locator("details p").waitFor();

  const log = page.getByRole("log");
  assert.equal((await log.innerText()).split(text).length - 1, 20);
  assert.equal(await log.locator("img, b, a").count(), 0);
  assert.equal(await log.getByRole("img", { name: "failed" }).innerText(), "✗");
  const drawn = await log.locator("ol strong, ol code, ol ul, td, .ch-markdown pre, .ch-diff-removed").allInnerTexts();
  assert.deepEqual(drawn, ["one", "two", "three", "1", "2", "# code", "--- old"]);
  assert.match(await log.innerText(), /chart \(\/chart.png\)/);
});

test("Markdown loses no text, however odd it is", async (t) => {
  const { page } = await openPage(t);
  const drawn = (text: string) =>
    page.evaluate(async ([url, text]) => (await import(url)).drawMarkdown(text).innerHTML.replace(/^<p>|<\/p>$/g, ""), [
      "/page.js",
      text,
    ] as const);
  assert.equal(await drawn("<div>\n**a** &lt;</div>"), "&lt;div&gt;\n<strong>a</strong> &amp;lt;&lt;/div&gt;");
  assert.equal(await drawn("`a*` \\* *b `*` c* ~~d~~"), "<code>a*</code> * <em>b <code>*</code> c</em> <del>d</del>");
  assert.equal(await drawn("3. [x] done"), '<ol start="3"><li>[x] done</li></ol>');
  assert.equal(await drawn("[a](javascript:b)"), 'a<span class="ch-muted"> (javascript:b)</span>');
  const plain = ["__init__.py at http://site.test/a_b", `*${"far ".repeat(200)}away*`, `${"- ".repeat(100)}deep`];
  for (const text of plain) assert.equal(await drawn(text), text);
});

test("it is light or dark as the page is", async (t) => {
  const { page, request } = await openPage(t);
  await request("ui.show", { screen: screenOf("Hello"), text: "" });
  const surface = (scheme: string) =>
    page.getByRole("article").evaluate((card, scheme) => {
      document.body.style.colorScheme = scheme;
      return getComputedStyle(card).backgroundColor;
    }, scheme);
  assert.deepEqual([await surface("light"), await surface("dark")], ["rgb(255, 255, 255)", "rgb(28, 31, 35)"]);
});

test("typing ahead does not answer a question, and the focus goes back afterwards", async (t) => {
  const { page, request, press, button } = await openPage(t);
  const ask = { screen: screenOf("Run this route?"), text: "", choices: ["Approve", "Decline"] };
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(60_000);
  const question = await request("ui.ask", ask);
  await press("o", "k", "Space", "Enter");
  assert.ok(await page.getByRole("alertdialog", { name: "Run this route?" }).isVisible());
  await page.clock.resume();
  await isReady(button("Approve"));
  await press("ArrowDown", "Enter");
  assert.equal(await question.reply(), 1);
  assert.ok(await hasFocus(page.getByLabel("The page's own")));

  const dismissed = await request("ui.ask", ask);
  await press("Escape");
  assert.equal(await dismissed.reply(), null);
  await (await request("ui.ask", ask)).abort();
  assert.equal(await page.locator("dialog").count(), 0);
});

test("a pick is searched, a line is typed and a text is edited", async (t) => {
  const { page, request, press } = await openPage(t);
  const choices = ["small", "medium", "large"].map((label, at) => ({ label, description: "", isCurrent: at === 1 }));
  const stepped = await request("ui.pick", { title: "Model", choices });
  await press("ArrowUp", "Enter");
  assert.equal(await stepped.reply(), 0);
  const searched = await request("ui.pick", { title: "Model", choices });
  await press("z", "Enter", "Backspace", "r", "g", "Enter");
  assert.equal(await searched.reply(), 2);
  const clicked = await request("ui.pick", { title: "Model", choices });
  await page.getByRole("option", { name: "small" }).click();
  assert.equal(await clicked.reply(), 0);

  const line = await request("ui.input", { title: "Name" });
  await press("h", "i", "Enter");
  assert.equal(await line.reply(), "hi");
  const edit = await request("ui.edit", { title: "Prompt", text: "one" });
  await press("End", "Enter", "2", "Control+Enter");
  assert.equal(await edit.reply(), "one\n2");
});

test("a form takes choices and typed answers, and keeps those that were given before an abort", async (t) => {
  const { page, request, press, button } = await openPage(t);
  const choices = ["SQLite", "Postgres"].map((label, at) => ({ label, detail: "", isRecommended: at === 1 }));
  const questions = ["Store?", "Backup?"].map((text) => ({ text, choices, allowsTyping: true }));
  const form = { title: "Interview", summary: "", questions };
  const replies = async () => (await request("ui.formReplies", null)).reply();

  const finished = await request("ui.form", form);
  await isReady(button("Finish"));
  await press("Enter");
  await page.getByRole("group", { name: "Backup?" }).getByLabel("Your own answer").fill("none");
  await press("Enter");
  assert.deepEqual([await finished.reply(), await replies()], [true, [1, "none"]]);

  const aborted = await request("ui.form", form);
  await page.getByLabel("SQLite").last().check();
  await button("Finish").click();
  await aborted.abort();
  assert.deepEqual([await aborted.reply(), await replies()], [false, [null, 0]]);
});

test("progress shows until its call ends, and a status until it is withdrawn", async (t) => {
  const { page, request } = await openPage(t);
  const line = { mark: "active" as const, label: "route", text: "Fix it", figures: "", wraps: false, isNested: false };
  const live = { headline: { line, since: Date.now() - 61_000 }, steps: [] };
  const call = await request("ui.progress", { screen: screenOf(""), text: "", details: null, live });
  await request("ui.status", { key: "mode", text: "mode: plan" });
  assert.match(await page.getByRole("group", { name: "At work" }).innerText(), /route Fix it\s+1m \d+s/);
  assert.deepEqual(await page.getByRole("status").allInnerTexts(), ["route Fix it", "mode: plan"]);
  await call.abort();
  await request("ui.status", { key: "mode", text: null });
  assert.equal((await page.locator("body").innerText()).trim(), "");
});

test("a list of 10,000 rows is walked, searched and ticked, with few elements", async (t) => {
  const { page, request, press, button, show } = await openPage(t);
  const rows = Array.from({ length: 10_000 }, (_, at) => row(`record-${at}`, { without: at === 1 ? "a" : "" }));
  const panel = panelOf("Memory", listOf(rows), { keys: [{ letter: "a", label: "approve", target: "rows" }] });
  const gestureOf = async (act: () => Promise<unknown>): Promise<Gesture> => {
    const shown = await show(panel);
    await act();
    return shown.reply();
  };
  await request("ui.openPanels", null);

  assert.deepEqual(await gestureOf(() => press("End", "Enter")), { type: "open", row: "record-9999" });
  assert.ok((await page.getByRole("option").count()) < 60);
  const active = page.locator(`#${await page.getByRole("listbox").getAttribute("aria-activedescendant")}`);
  assert.equal(await active.getAttribute("aria-posinset"), "10000");

  const found = await gestureOf(() => press("/", ..."4242", "Enter", "a"));
  assert.deepEqual(found, { type: "key", letter: "a", rows: ["record-4242"] });
  const ticked = await gestureOf(async () => {
    await press("Escape", "Home", "Space", "ArrowDown", "Space");
    await page.getByRole("option", { name: "record-3", exact: true }).locator(".ch-tick").click();
    await button("approve").click();
  });
  assert.deepEqual(ticked, { type: "key", letter: "a", rows: ["record-0", "record-3"] });
  const all = await gestureOf(() => press("Control+a", "a"));
  assert.equal(all.type === "key" && all.rows.length, 9999);
});

test("a live panel keeps the focus, the search and the cursor, and loses no gesture", async (t) => {
  const { page, request, press, button, show } = await openPage(t);
  const frame = (cell: string) =>
    panelOf("Activity", listOf(["find", "fix", "check"].map((id) => row(id, { cells: [cell] }))), {
      keys: [{ letter: "s", label: "steer", target: "row" }],
    });
  const place = await request("ui.openPanels", null);
  let shown = await show(frame("1s"));
  const redraw = async (cell: string) => {
    await shown.abort();
    shown = await show(frame(cell));
  };

  await press("/", "f", "ArrowDown");
  await redraw("2s");
  assert.ok(await hasFocus(page.getByRole("searchbox")));
  assert.deepEqual(await page.getByRole("option", { selected: true }).allInnerTexts(), ["fix\n2s"]);
  await button("steer").focus();
  await redraw("3s");
  assert.ok(await hasFocus(button("steer")));

  await request("ui.ask", { screen: screenOf("Allow this command?"), text: "", choices: ["Allow"] });
  await redraw("3s, asking");
  assert.ok(await hasFocus(button("Allow")));
  await press("Escape");
  assert.ok(await hasFocus(button("steer")));

  const steer = { type: "key", letter: "s", rows: ["fix"] };
  await shown.abort();
  await press("s");
  shown = await show(frame("4s"));
  assert.deepEqual(await shown.reply(), steer, "made between two requests");
  await redraw("5s");
  assert.deepEqual(await shown.reply(), steer, "crossed by an abort");

  await place.abort();
  assert.ok(await hasFocus(page.getByLabel("The page's own")));
});

test("previews, tabs and shortcuts work, and keys that are typed ahead act on the next panel", async (t) => {
  const { page, request, press, button, show } = await openPage(t);
  const tabs = ["Pending", "Active"].map((label, at) => ({ label, isCurrent: at === 0 }));
  const memory = panelOf("Memory", listOf([row("one"), row("two")], true), { tabs, trail: ["Chalin", "Memory"] });
  const preview = (id: string) => request("ui.panel", { type: "preview", row: id, screen: screenOf(`About ${id}`) });
  const place = await request("ui.openPanels", null);

  const home = await show(panelOf("Chalin", listOf([row("runs"), row("memory", { shortcut: "m" })])));
  await press("m", "ArrowDown");
  assert.deepEqual(await home.reply(), { type: "open", row: "memory" });
  assert.deepEqual(await (await show(memory)).reply(), { type: "focus", row: "two" });
  const second = await preview("two");
  assert.equal(await page.getByRole("region", { name: "Preview" }).innerText(), "About two");
  await page.getByRole("option", { name: "one" }).click();
  assert.deepEqual(await second.reply(), { type: "focus", row: "one" });
  const first = await preview("one");
  await press("ArrowRight");
  assert.deepEqual(await first.reply(), { type: "tab", index: 1 });

  const empty = await show({ ...memory, body: listOf([]) });
  await page.getByRole("dialog", { name: "Chalin › Memory" }).getByText("Nothing yet.").waitFor();
  await press("Escape");
  assert.deepEqual(await empty.reply(), { type: "back" });
  await button("Close").click();
  assert.equal(await place.reply(), null);
});

test("a log follows its end until it is scrolled, and Esc gets out when the core is silent", async (t) => {
  const { page, request, press, show } = await openPage(t);
  const log = (lines: number) =>
    panelOf("Transcript", {
      type: "page",
      follows: true,
      screen: screenOf("", { type: "text", text: "line\n".repeat(lines) }),
    });
  const body = page.getByRole("document", { name: "Transcript" });
  const pixelsLeft = () => body.evaluate((it) => it.scrollHeight - it.scrollTop - it.clientHeight);
  const place = await request("ui.openPanels", null);
  for (const lines of [100, 200]) await (await show(log(lines))).abort();
  assert.ok((await pixelsLeft()) < 2);
  await body.evaluate((it) => it.scrollTo(0, 50));
  await show(log(300));
  assert.equal(await body.evaluate((it) => it.scrollTop), 50);
  await press("Escape", "Escape");
  assert.equal(await place.reply(), null);
});

/** A chain of steps, of which the one at `active` is at work. */
function chainOf(length: number, active: number): Graph {
  const boxes = Array.from({ length }, (_, at) => ({
    ...{ id: `${at}`, x: 18, y: at * 100, label: `step-${at}`, state: "<b>busy</b>", note: "worker" },
    ...{ links: at > 0 ? `After step-${at - 1}.` : "", isLedTo: at > 0, isReturnedTo: false },
    mark: at === active ? ("active" as const) : ("waiting" as const),
  }));
  const path = boxes.map(({ y }) => `M59 ${y - 36}L59 ${y}`).join("");
  const size = { width: 118, height: length * 100 - 36, boxWidth: 82, boxHeight: 64 };
  return { ...size, boxes, arrows: [{ kind: "leading", path }] };
}

const isInSight = (locator: Locator) =>
  locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect();
    return document.elementFromPoint(x + width / 2, y + height / 2) === element;
  });

test("a graph of 64 steps is walked, clicked and searched on a phone, and the live one follows the work", async (t) => {
  const { page, request, press, show } = await openPage(t);
  await page.setViewportSize({ width: 360, height: 740 });
  const graph = chainOf(64, 40);
  const line = { mark: "active" as const, label: "route", text: "", figures: "", wraps: false, isNested: false };
  const live = { headline: { line, since: null }, steps: [], isForegroundRun: true, graph };
  await request("ui.progress", { screen: screenOf(""), text: "", details: null, live });
  const steps = page.getByRole("group", { name: "Steps" }).getByRole("listitem");
  assert.deepEqual([await steps.count(), await isInSight(steps.nth(40))], [64, true]);

  const rows = graph.boxes.map(({ id, label }) => row(id, { label, lead: "├╴" }));
  const panel = panelOf("Activity", { ...listOf(rows), graph } as Body, {
    keys: [{ letter: "s", label: "steer", target: "row" }],
  });
  await request("ui.openPanels", null);
  const walked = await show(panel);
  await press("End", "ArrowUp", "ArrowLeft", "Enter");
  assert.deepEqual(await walked.reply(), { type: "open", row: "61" });
  const box = page.getByRole("option", { name: "waiting step-61 <b>busy</b> worker After step-60.", selected: true });
  assert.ok((await isInSight(box)) && ((await box.boundingBox())?.height ?? 0) >= 44);

  const clicked = await show(panel);
  await page.getByRole("option", { name: "waiting step-7 " }).click();
  await press("s");
  assert.deepEqual(await clicked.reply(), { type: "key", letter: "s", rows: ["7"] });
  await show(panel);
  await press("/", ..."p-33");
  assert.deepEqual(await page.getByRole("option").allInnerTexts(), ["step-33"]);
  await press("Escape");
  assert.ok(await isInSight(page.getByRole("option", { name: "waiting step-33 ", selected: true })));
});

test("three boxes abreast show all their words on a phone", async (t) => {
  const { page, request, show } = await openPage(t);
  await page.setViewportSize({ width: 360, height: 740 });
  const words = { label: "security-review", state: "verdict: approve", note: "reviewer" };
  const chain = chainOf(3, 0);
  const boxes = chain.boxes.map((box, at) => ({ ...box, ...words, x: 18 + at * 100, y: 0, isLedTo: false }));
  const graph = { ...chain, width: 318, height: 64, boxes, arrows: [] };
  await request("ui.openPanels", null);
  await show(panelOf("Activity", { ...listOf(boxes.map(({ id }) => row(id))), graph } as Body));
  await page.getByRole("option").first().waitFor();
  const cut = await page
    .locator(".ch-box > :last-child, .ch-box > :last-child > :not(.ch-unseen)")
    .evaluateAll(
      (all) => all.filter((it) => it.scrollWidth > it.clientWidth || it.scrollHeight > it.clientHeight + 1).length,
    );
  assert.equal(cut, 0);
});

test("a diff is side by side where there is room, and unified where there is none", async (t) => {
  const { page, request } = await openPage(t);
  const diff = "@@ -1,3 +1,2 @@\n same\n-one\n-two\n\\ No newline at end of file\n+three\n@@ -0,0 +1 @@\n+fresh";
  await request("ui.card", { text: "", more: "", diff, markdown: false });
  const places = async (width: number) => {
    await page.setViewportSize({ width, height: 600 });
    const boxOf = async (text: string) => (await page.getByText(text).boundingBox()) ?? assert.fail(text);
    return { one: await boxOf("-one"), three: await boxOf("+three"), fresh: await boxOf("+fresh") };
  };
  const wide = await places(1100);
  assert.ok(wide.one.y === wide.three.y && wide.one.x < wide.three.x && wide.fresh.x === wide.one.x);
  const narrow = await places(400);
  assert.ok(narrow.one.y < narrow.three.y && narrow.one.x === narrow.three.x);
  assert.equal((await page.getByRole("log").innerText()).trim(), diff);
});

test("a file is downloaded, also from under a panel, and again from its link", async (t) => {
  const { page, request } = await openPage(t);
  const downloaded = async (act: () => Promise<unknown>) => {
    const [download] = await Promise.all([page.waitForEvent("download"), act()]);
    return [download.suggestedFilename(), await readFile(await download.path(), "utf8")];
  };
  const file = { name: "run.html", mediaType: "text/html", text: "<p>✓</p>" };
  const panels = await request("ui.openPanels", null);
  assert.deepEqual(await downloaded(() => request("ui.download", file)), [file.name, file.text]);
  await panels.abort();
  assert.deepEqual(await downloaded(() => page.getByRole("link", { name: "run.html" }).click()), [
    file.name,
    file.text,
  ]);
});
