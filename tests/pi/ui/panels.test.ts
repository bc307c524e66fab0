// Each panel in real Pi in a real terminal, and what its keys change on disk and on the wire.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { openSampleSession, PROMPT } from "../../../scripts/screenshots/sample-session.ts";
import { scene, until } from "../harness/scene.ts";

async function sampleSession(t, options = {}) {
  const opened = await openSampleSession({ columns: 100, rows: 34, ...options });
  t.after(opened.close);
  const { terminal, sandbox } = opened;
  return {
    ...opened,
    read: (name) => readFileSync(join(sandbox.project, name), "utf8"),
    /** Presses the keys, and waits for what they lead to. */
    keys(keys, wanted) {
      terminal.press(...keys.split(" "));
      return terminal.waitFor(wanted);
    },
    enter(text, wanted) {
      terminal.submit(text);
      return terminal.waitFor(wanted);
    },
  };
}

test("a run is watched, steered, stopped, resumed, read and undone, and its memories reviewed", async (t) => {
  const { keys, enter, read, requests, letWritersFinish } = await sampleSession(t);
  await enter(PROMPT, "→ Approve once");
  await keys("Enter", /The team is on it.*docs \(worker\)/s);
  await enter("/chalin", "3 records to review");
  await keys("r", /├┬╴● fix \(worker\)/);
  await keys("Down s", "Tell fix (worker)");
  await enter("keep the name", "hears it");
  await keys("x", "r resume");
  letWritersFinish();
  await keys("r", "4 of 4 steps complete");
  assert.ok(requests.some((request) => request.last.includes("keep the name")));
  await keys("Enter", "It now takes the mean");
  await keys("Tab", "-  return sorted[sorted.length >> 1];");
  await keys("Escape", "u undo");
  await keys("d", "Whole diff");
  await keys("u", "src/stats.js  undone");
  assert.match(read("src/stats.js"), /sorted\.length >> 1\];/);
  assert.match(read("README.md"), /2\.5/);
  await keys("Escape", "all runs");
  await keys("u", "u redo");
  assert.equal(read("README.md"), "# stats\n");

  await keys("Escape", "Routing is on");
  await keys("m", "数値は常に倍精度で計算する 🎯");
  await keys("r", "Pending 2");
  await keys("C-a a", "Active 2");
  await keys("C-c", (screen) => !screen.includes("Active 2"));
  await enter("/chalin memory releases", '1 record for "releases"');
});

test("settings, agents and advisors are changed at 50 columns, and a feature is resumed", async (t) => {
  const { keys, enter, read, requests, terminal } = await sampleSession(t, { columns: 50 });
  await enter("/chalin settings", "A change is saved in");
  await keys("Down Enter", "✓ balanced");
  await keys("Down Enter", "autonomy = high");
  assert.match(read("../home/.pi/chalin/config.json"), /\/\/ Keep runs cheap.*"autonomy": "high"/s);
  await keys("Escape", (screen) => !screen.includes("autonomy = high"));

  await enter("/chalin agents", "Rights");
  await keys("m", "Model for scout");
  await keys("s c r / o t h Enter", "Where should that apply?");
  await keys("Enter", /Model +scripted\/other/);
  await keys("r", "What should scout do?");
  await enter("Find why median() is wrong", "1 of 1 step complete");
  assert.equal(requests[0].body.model, "other");
  await keys("C-c", (screen) => !screen.includes("all runs"));

  await enter("/consult", "second opinion");
  await keys("Enter", "Model for solo");
  await keys("o p e n a i / g p t", "no credentials");
  await keys("Enter", "✗ solo");
  assert.match(read("../home/.pi/agent/bpx-consult.json"), /"model": "openai\/gpt/);
  assert.match(await terminal.resize(160, 40), /✗ solo/);
  await keys("Escape", (screen) => !screen.includes("✗ solo"));

  await enter("/chalin artifacts", "Goal");
  await keys("Enter", "$ npm test");
  await keys("r", (screen) => !screen.includes("resume in the conversation"));
  terminal.submit("Go on");
  await until(t, () => JSON.stringify(requests.at(-1).body).includes("Linear interpolation"));
});

test("a page in the web's cache is refreshed, read and dropped, and the log has it", async (t) => {
  const site = createServer((_request, response) => response.end("New text \x1b[2J"));
  await once(site.listen(0, "127.0.0.1"), "listening");
  t.after(() => site.close());
  const host = `127.0.0.1:${site.address().port}`;
  const { keys, enter, sandbox } = await sampleSession(t, { env: { PI_OFFLINE: "0", PI_TELEMETRY: "0" } });
  sandbox.write({ "../home/.pi/chalin/config.json": { web: { allowHosts: [host], exaUrl: `http://${host}` } } });
  await enter(`CALL ${JSON.stringify(["chalin_web_search", { url: `http://${host}/guide` }])}`, "The team is on it");
  await enter("/chalin web", "Sources");
  await keys("r", "is refreshed");
  await keys("Enter", "New text \\u{1b}[2J");
  await keys("Escape", "d drop");
  await keys("d", "Nothing has come");
  await keys("Tab", /fetched +user.*fetched +primary agent/s);
});

test("over RPC a panel is a series of plain dialogs, and its command does not wait for them", async (t) => {
  const { pi, read } = await scene(t);
  const answers = ["Autonomy", "change", "low"];
  const started = pi({
    answer(_title, options) {
      const wanted = answers.shift();
      return wanted ? options.find((option) => option.includes(wanted)) : new Promise(() => {});
    },
  });
  await started.prompt("/chalin settings");
  await until(t, () => read("../home/.pi/chalin/config.json").includes('"autonomy": "low"'));
  assert.match(started.notices().join(), /Settings in force/);
});
