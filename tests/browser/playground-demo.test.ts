// The demo says only what has happened, and the page goes on where a dialog or a reload left it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DEMO_PROMPT } from "../../playground/demo-script.ts";
import { visit } from "./visit.ts";

test("a declined route, a second run and a council are told as they are", async (t) => {
  const { page, button, say, log } = await visit(t);
  await button("Start").click();
  await say(DEMO_PROMPT);
  await button("Decline").click();
  await log.getByText("The route did not run").waitFor();
  await button("Stop").waitFor({ state: "hidden" });
  await page.keyboard.type(`${DEMO_PROMPT}\n`);
  await button("Approve once").click();
  await page.keyboard.type("typed on");
  assert.equal(await page.getByLabel("Message").inputValue(), "typed on");
  await page.getByLabel("Message").clear();
  await log.getByText("gives you the project").waitFor();
  await log.getByText("1 fix round · reviewer").waitFor();
  await button("Stop").waitFor({ state: "hidden" });
  await button("Diff").click();
  const [removed, added] = await Promise.all(
    ["-  const sorted", "+  const sorted"].map((line) => log.getByText(line).boundingBox()),
  );
  assert.equal(removed.y, added.y, "the diff is side by side");
  await button("Stop").waitFor({ state: "hidden" });
  await say(DEMO_PROMPT);
  await log.getByText("is fixed already").waitFor();
  await button("Stop").waitFor({ state: "hidden" });
  await say("/consult council Is the fix right?");
  const advice = log.getByText(/2 of 3 seats for proceed, 1 for revise/);
  await advice.waitFor();
  await log.getByText("can answer one request only").waitFor();
  await button("Stop").waitFor({ state: "hidden" });
  await page.reload();
  await advice.waitFor();
  assert.doesNotMatch(await log.innerText(), /do not call/);
});

test("a reload during a run keeps the conversation and the mode, and offers to resume", async (t) => {
  const { page, button, say, log } = await visit(t);
  await button("Start").click();
  await say(DEMO_PROMPT);
  await button("Approve once").click();
  await page.getByRole("group", { name: "At work" }).getByText("worker").first().waitFor();
  await page.reload();
  await log.getByText("I'll have a scout find the cause").waitFor();
  await button("Resume it").waitFor();
  await page.reload();
  await button("Resume it").click();
  await button("Approve once").click();
  await log.getByRole("group", { name: "Steps" }).getByText("1 fix round · reviewer").waitFor();
  await button("Stop").waitFor({ state: "hidden" });
  await button("src/stats.js").click();
  await page.getByRole("dialog").getByText("const middle").waitFor();
  await page.keyboard.press("Escape");

  await say("/mode plan");
  await page.locator("#chalin").getByText(/plan/).waitFor();
  await button("Stop").waitFor({ state: "hidden" });
  await say("/chalni status");
  await log.getByText("There is no command /chalni.").waitFor();
  await page.reload();
  await page.locator("#chalin").getByText(/plan/).waitFor();
  assert.doesNotMatch(await log.innerText(), /I am a script|Resume it/);
  await button("New conversation").click();
  await page.getByRole("heading", { name: "A coding agent with a team" }).waitFor();
});

test("two tabs on one project each keep their conversation, and one can take up the other's", async (t) => {
  const { page, button, log } = await visit(t);
  await button("Start").click();
  await button("README.md").waitFor();
  const second = await page.context().newPage();
  await second.goto(page.url());
  await second.getByRole("button", { name: "README.md" }).waitFor();
  for (const [tab, words] of [
    [page, "First words"],
    [second, "Second words"],
  ] as const) {
    await tab.getByLabel("Message").click();
    await tab.keyboard.type(`${words}\n`);
    await tab.getByText("can answer one request only").waitFor();
    await tab.getByRole("button", { name: "Stop" }).waitFor({ state: "hidden" });
  }
  await second.close();
  await page.reload();
  await log.getByText("First words", { exact: true }).waitFor();
  await button("Switch to it").click();
  await log.getByText("Second words", { exact: true }).waitFor();
  await log.getByText("a different conversation here: First words").waitFor();
});

test("on a phone, upright or on its side, the conversation has room and a finger hits each button", async (t) => {
  const { page, button } = await visit(t, { hasTouch: true, isMobile: true, viewport: { width: 667, height: 320 } });
  await button("Start").click();
  await button(DEMO_PROMPT).click();
  await button("Decline").waitFor();
  for (const viewport of [
    { width: 667, height: 320 },
    { width: 360, height: 640 },
  ]) {
    await page.setViewportSize(viewport);
    assert.ok((await page.locator("#scroller").boundingBox()).height > viewport.height / 2);
    const small = await page
      .locator("button:visible:not(.ch-link)")
      .evaluateAll((all) =>
        all.filter((it) => Math.min(it.offsetWidth, it.offsetHeight) < 44).map((it) => it.textContent),
      );
    assert.deepEqual(small, []);
  }
});
