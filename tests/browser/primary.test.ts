import assert from "node:assert/strict";
import { test } from "node:test";
import { route, step } from "../pi/harness/scene.ts";
import { testSite } from "./test-site.ts";

test("advisors answer in all four modes, and to a command", async (t) => {
  const isAdvisor = (request) => !request.system.includes("THE PAGE'S PROMPT");
  const { tab, requests } = await testSite(t, {}, (it) =>
    isAdvisor(it) ? { text: "ADVICE\nVerdict: proceed" } : undefined,
  );
  const page = await tab();
  await page.prompt("EARLIER WORDS");
  const counts = {};
  for (const mode of ["solo", "gut-check", "council", "debate"]) {
    const before = requests().filter(isAdvisor).length;
    assert.match((await page.call("consult", { mode, question: "Enough?" })).text, /ADVICE/, mode);
    counts[mode] = requests().filter(isAdvisor).length - before;
  }
  assert.deepEqual([counts.solo, counts["gut-check"], counts.council > 2, counts.debate > 2], [1, 1, true, true]);
  assert.match(requests().find(isAdvisor).last, /EARLIER WORDS/);
  const card = await page.prompt("/consult solo And now?");
  assert.match(card, /ADVICE/);
  assert.doesNotMatch(card, /do not call/, "that is said to the model");
});

test("a mode and a profile shape the prompt, and go with the transcript", async (t) => {
  const { tab, requests } = await testSite(t);
  const page = await tab();
  const next = async () => {
    await page.page.evaluate(() => agent.prompt("Hello."));
    return requests().at(-1);
  };
  const plain = await next();
  assert.match(plain.system, /^THE PAGE'S PROMPT\n\n<chalin>/);
  assert.ok(["read", "ls", "find", "grep", "edit", "write", "chalin_route"].every((it) => plain.tools.includes(it)));
  const completions = await page.page.evaluate(() => Promise.all(["/mo", "/mode pl"].map(chalin.complete)));
  assert.deepEqual(
    completions.map(([first]) => first.value.trim()),
    ["/mode", "/mode plan"],
  );

  await page.prompt("/mode plan");
  await page.write({
    ".pi-chalin/agents/reader.md": "---\nname: reader\ndescription: Reads.\ntools: read\n---\nOnly read.",
  });
  page.answer = (_text, choices) => choices.findIndex((choice) => /^(Trust|Yes)/.test(choice));
  await page.prompt("/agent reader");
  assert.equal(page.asked.length, 1, "the project's files need trust");
  const shaped = await next();
  assert.match(shaped.system, /<mode>.*<profile>/s);
  assert.ok(shaped.tools.includes("read") && !shaped.tools.includes("write"));

  await page.reload({ messages: JSON.parse(await page.page.evaluate(() => JSON.stringify(agent.state.messages))) });
  const restored = await next();
  assert.deepEqual([restored.system, restored.tools], [shaped.system, shaped.tools]);
  assert.equal(await page.page.evaluate(() => statuses["chalin-mode"]), "mode: plan");

  await page.page.evaluate(() => agent.reset());
  const fresh = await next();
  assert.doesNotMatch(fresh.system, /<mode>|<profile>/);
  assert.ok(plain.tools.every((name) => fresh.tools.includes(name)));
});

test("a profile's limits hold for a tool that the page's hook adds to a request", async (t) => {
  const { tab, requests } = await testSite(t);
  const page = await tab({ addsTool: true });
  await page.write({ ".pi-chalin/agents/reader.md": "---\ntools: read\n---\nOnly read." });
  page.answer = (_text, choices) => choices.findIndex((choice) => /^(Trust|Yes)/.test(choice));
  assert.equal((await page.call("late", {})).text, "RAN");
  await page.prompt("/agent reader");
  assert.equal((await page.call("late", {})).isError, true);
  assert.deepEqual(requests().at(-1).tools, ["read"]);
});

test("an interview and a step's artifacts are there after a reload", async (t) => {
  const checkpoint = ["chalin_artifact_write", { kind: "checkpoint", featureId: "add-sign-in", summary: "HALF WAY" }];
  const { tab } = await testSite(t, { note: [{ calls: [checkpoint] }] });
  const page = await tab();
  page.answer = (_text, choices) =>
    Math.max(
      0,
      choices.findIndex((choice) => choice.includes("JWT")),
    );
  const questions = [{ question: "Which method?", choices: [{ label: "Cookies" }, { label: "JWT" }] }];
  const interview = await page.call("chalin_interview", { task: "Add sign-in", reason: "It matters.", questions });
  assert.match(interview.text, /Which method\? → JWT/);
  await page.route({ ...route("single", step("context-builder", "note")), needsArtifacts: true });

  await page.reload();
  const shown = await page.prompt("/chalin artifacts add-sign-in");
  assert.ok(shown.includes("JWT") && shown.includes("HALF WAY"), shown);
});

test("the page's policy forbids eval, and bad arguments and addresses are still explained", async (t) => {
  const { tab } = await testSite(t);
  const page = await tab({ hasUi: false });
  const policy = await page.page.evaluate(async () =>
    (await fetch("/worker.js")).headers.get("content-security-policy"),
  );
  assert.match(policy, /script-src 'self' 'wasm-unsafe-eval';/);
  const { isError, text } = await page.call("read", { offset: 1 });
  assert.ok(isError && text.includes("path"));
  await assert.rejects(
    page.page.evaluate(() => chalin.files.read("../home/x")),
    /outside the project/,
  );

  await page.page.evaluate(() => chalin.close());
  await assert.rejects(page.prompt("/chalin status"), /closed/);
  await assert.rejects(page.attach({ wasmUrl: "missing.wasm" }), /could not start from .*missing.wasm.*404/);
  await assert.rejects(page.attach({ workerUrl: "missing.js" }), /workerUrl/);
  assert.equal(await page.page.evaluate(() => agent.state.tools.length), 0);
});

test("the page gets digests of Chalin's tools, and none of others", async (t) => {
  const tab = await (await testSite(t)).tab();
  const digest = (shown) => tab.page.evaluate((it) => chalin.digest(it), shown);
  const [tool, request] = ["chalin_route", route("single", step("scout", "look"))];
  const result = { type: "result", tool, ...(await tab.route(request)), isPartial: false };
  assert.equal((await digest({ type: "call", tool, arguments: request })).heading.label, "route");
  assert.match(JSON.stringify(await digest(result)), /complete/);
  assert.ok((await digest({ type: "call", tool })) && (await digest({ ...result, details: undefined })));
  assert.equal(await digest({ type: "call", tool: "read", arguments: {} }), undefined);
});

test("steps get an AGENTS.md that is not UTF-8", async (t) => {
  const { tab, requests } = await testSite(t);
  const page = await tab();
  const saved = {
    wide: Buffer.from("\ufeffHouse rule 7.", "utf16le"),
    latin: Buffer.from("House rule 7. \xe9", "latin1"),
  };
  for (const [task, bytes] of Object.entries(saved)) {
    await page.page.evaluate((bytes) => chalin.files.write("AGENTS.md", Uint8Array.from(bytes)), [...bytes]);
    await page.route(route("single", step("scout", task)));
    assert.match(JSON.stringify(requests(task)[0].body), /House rule 7/, task);
  }
});
