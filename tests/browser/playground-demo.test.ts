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
  await button("Stop").waitFor({ state: "hidden" });
  await say(DEMO_PROMPT);
  await log.getByText("is fixed already").waitFor();
  await button("Stop").waitFor({ state: "hidden" });
  await say("/consult council Is the fix right?");
  await log
    .getByText(/2 of 3 seats for proceed, 1 for revise/)
    .first()
    .waitFor();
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
  await log
    .getByText(/4 of 4 steps complete|4 steps/)
    .last()
    .waitFor();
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
