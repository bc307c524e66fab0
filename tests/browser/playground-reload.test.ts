// A reload during runs that the agent does not wait for.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startModelServer } from "../../scripts/harness/model-server.ts";
import { taskOf } from "../pi/harness/scene.ts";
import { visit } from "./visit.ts";

test("a command's run and a background run are offered again, and the mode and the profile hold", async (t) => {
  let isHeld = true;
  const asked = { Count: Promise.withResolvers(), Weigh: Promise.withResolvers() };
  const server = await startModelServer(
    async (request) => {
      const task = taskOf(request);
      if (!task) return { text: request.last === "Hello" ? "Hello again." : "Noted." };
      asked[task].resolve();
      if (isHeld) await request.closed;
      return { text: `## Handoff\nFinished to ${task}.` };
    },
    { main: 128_000 },
  );
  t.after(server.close);
  const { page, button, say, log } = await visit(t, { endpoints: [server.url] });
  await page.getByLabel("Your own endpoint").check();
  await page.getByLabel("Base URL").fill(server.url);
  await page.getByRole("textbox", { name: "Model", exact: true }).fill("main");
  await button("Start").click();
  const status = (text) => page.locator(".ch-status").getByText(text).waitFor();
  await say("/mode explain");
  await status(/explain/);
  await say("/agent planner");
  await status(/planner/);
  await say("/chalin run --background scout Count");
  await asked.Count.promise;
  await say("/chalin run scout Weigh");
  await asked.Weigh.promise;

  await page.reload();
  isHeld = false;
  await Promise.all([status(/explain/), status(/planner/)]);
  const offer = (task) => log.locator(".offer", { hasText: `A run was interrupted: ${task}` });
  await offer("Count").waitFor();
  await offer("Weigh").getByRole("button", { name: "Resume it" }).click();
  await log.getByText("Finished to Weigh.").first().waitFor();
  await button("Stop").waitFor({ state: "hidden" });

  await page.reload();
  await offer("Count").waitFor();
  assert.equal(await offer("Weigh").count(), 0);
  await say("/chalin resume --foreground");
  await log.getByText("Finished to Count.").first().waitFor();
  assert.equal(await offer("Count").count(), 0);
  await button("Stop").waitFor({ state: "hidden" });
  await say("Hello");
  await log.getByText("Hello again.").waitFor();
  const sent = JSON.stringify(server.requests.at(-1).body.messages);
  assert.match(sent, /The user wants to understand.*You are the planner/);
  assert.match(sent, /Finished to Weigh/, "a result that no turn followed was kept");
});
