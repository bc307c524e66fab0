import assert from "node:assert/strict";
import { test } from "node:test";
import { never, route, scene, step, until, write } from "../pi/harness/scene.ts";
import { testSite } from "./test-site.ts";

const edit = (path, oldText, newText) => ({ calls: [["edit", { path, edits: [{ oldText, newText }] }]] });
const changes = ({ details }) => details.run.changedFiles.map(({ path, change }) => `${path} ${change}`);

test("routes run in every topology, and writers wait at the gate", async (t) => {
  const { tab, requests } = await testSite(t, { left: [write("left.txt", "L")], right: [write("right.txt", "R")] });
  const page = await tab();
  const scouts = (...tasks) => tasks.map((task) => step("scout", task));
  for (const request of [
    route("single", ...scouts("one")),
    route("chain", ...scouts("first", "second")),
    route("parallel", ...scouts("a", "b", "c")),
    { task: "The goal", topology: "dag", stages: [{ tasks: scouts("x", "y") }, { tasks: scouts("z") }] },
  ]) {
    assert.equal((await page.route(request)).details.run.status, "complete", request.topology);
  }
  const misspelt = { task: "The goal", topology: "Single", risk: null, steps: JSON.stringify(scouts("as text")) };
  assert.deepEqual((await page.route(misspelt)).statuses, ["complete"]);
  assert.match(requests("second")[0].opening, /Did first\./);
  assert.match(requests("z")[0].opening, /Did x\..*Did y\./s);
  assert.equal((await page.route({ task: "Anything known?", topology: "memory-only" })).isError, false);
  assert.deepEqual(page.asked, []);

  const writers = route("parallel", step("worker", "left"), step("worker", "right"));
  page.answer = () => null;
  await page.route(writers);
  assert.deepEqual([page.asked.length, requests("left").length], [1, 0]);
  page.answer = () => 0;
  assert.deepEqual(changes(await page.route(writers)), ["left.txt added", "right.txt added"]);
  assert.deepEqual([await page.read("left.txt"), await page.read("right.txt")], ["L", "R"]);
  assert.ok(!requests("left")[0].tools.includes("bash"));

  const checked = await page.route(route("single", step("worker", "checked", { verify: ["npm test"] })));
  assert.match(checked.text, /not run/i);
  assert.match(await page.prompt("/chalin status"), /shell|process|program/i);
  assert.doesNotMatch(await page.page.evaluate(() => toWorker.join()), /THE-PAGE-KEY/);
});

test("one scenario ends the same in Pi and in a page, where it can be diffed and undone", async (t) => {
  const steps = {
    look: [
      {
        calls: [
          ["grep", { pattern: "old" }],
          ["find", { pattern: "*.txt" }],
          ["ls", { path: "src" }],
          ["read", { path: "src/a.txt" }],
        ],
      },
    ],
    change: [edit("src/a.txt", "old", "new"), write("né w.txt", "added\n"), write("../outside.txt", "x")],
  };
  const files = { "src/a.txt": "keep\nold\n", "AGENTS.md": "House rule 7." };
  const request = route("chain", step("scout", "look"), step("worker", "change"), step("reviewer", "check"));
  const outcome = async (host, result, read) => ({
    statuses: [result.details.run.status, ...result.statuses],
    changes: changes(result),
    headline: result.text.match(/^Route \w+: \d of \d/)?.[0],
    found: host
      .requests("look")[1]
      .body.messages.slice(-4)
      .map((message) => message.content),
    hasRule: host.requests("change")[0].opening.includes("House rule 7."),
    files: [await read("src/a.txt"), await read("né w.txt")],
  });

  const [terminal, browser] = [await scene(t, steps), await testSite(t, steps)];
  terminal.sandbox.write(files);
  const inPi = await terminal.pi({ answer: (_question, [approveOnce]) => approveOnce }).route(request);
  const page = await browser.tab();
  await page.write(files);
  const inPage = await outcome(browser, await page.route(request), page.read);
  assert.deepEqual(inPage, await outcome(terminal, inPi, terminal.read));
  assert.deepEqual(inPage.files, ["keep\nnew\n", "added\n"]);

  await page.reload();
  assert.match(await page.prompt("/chalin diff"), /-old\n\+new/);
  await page.prompt("/chalin undo");
  assert.deepEqual([await page.read("src/a.txt"), await page.read("né w.txt")], ["keep\nold\n", undefined]);
  await page.prompt("/chalin undo");
  assert.equal(await page.read("né w.txt"), "added\n");
});

test("a run is left alone while its tab lives, and resumes after a reload without paying twice", async (t) => {
  let hangs = true;
  const second = ({ turn }) => (turn === 0 ? write("b.txt", "B") : hangs ? never : undefined);
  const { tab, requests } = await testSite(t, { second });
  const [page, other] = [await tab(), await tab()];
  page.route(route("chain", step("scout", "first"), step("worker", "second"))).catch(() => {});
  await until(t, () => requests("second").length === 2);
  hangs = false;
  await other.prompt("/chalin resume");
  assert.equal(requests("second").length, 2);

  await page.reload();
  assert.match(await page.prompt("Hello."), /chalin-\S+|run/i);
  assert.match(requests().at(-1).last, /^Run chalin-/);
  const resumed = await page.call("chalin_resume", {});
  assert.deepEqual([resumed.statuses, changes(resumed)], [["complete", "complete"], ["b.txt added"]]);
  assert.deepEqual([requests("first").length, requests("second").length], [1, 3]);
});

test("a background result starts a turn, and abort and close leave a run to resume", async (t) => {
  const finish = Promise.withResolvers();
  let hangs = true;
  const { tab, requests } = await testSite(t, { slow: () => finish.promise, stuck: () => (hangs ? never : undefined) });
  const page = await tab();
  await page.route({ ...route("single", step("scout", "slow")), background: true });
  finish.resolve({ text: "SLOW RESULT" });
  await until(t, () => requests().at(-1).last.includes("SLOW RESULT"));

  const stopped = page.route(route("single", step("scout", "stuck")));
  await until(t, () => requests("stuck").length === 1);
  await page.page.evaluate(() => chalin.abort());
  assert.equal((await stopped).details.run.status, "paused");
  await requests("stuck")[0].closed;

  await page.prompt("/chalin resume --background");
  await until(t, () => requests("stuck").length === 2);
  assert.deepEqual(await page.page.evaluate(() => chalin.close().then(() => agent.state.tools)), []);
  hangs = false;
  await page.attach();
  assert.deepEqual((await page.call("chalin_resume", { background: false })).statuses, ["complete"]);
});

test("a page's own files, tools and permission hook serve steps too", async (t) => {
  const { tab, requests } = await testSite(t, { change: [write("no.txt", "x"), edit("a.txt", "old", "new")] });
  const page = await tab({ hasOwnFiles: true });
  await page.write({ "a.txt": "old\n" });
  await page.page.evaluate(() => {
    agent.beforeToolCall = async ({ args }) => ({ block: args.path === "no.txt", reason: "THE PAGE SAYS NO" });
    const execute = async () => ({ content: [{ type: "text", text: "NOON" }] });
    agent.state.tools = [
      ...agent.state.tools,
      { name: "clock", description: "", parameters: { type: "object" }, execute },
    ];
  });
  assert.deepEqual(changes(await page.route(route("single", step("worker", "change")))), ["a.txt modified"]);
  assert.match(requests("change")[1].last, /THE PAGE SAYS NO/);
  assert.equal((await page.call("clock", {})).text, "NOON");
  const own = () => page.page.evaluate(() => new TextDecoder().decode(ownFiles.get("a.txt")));
  assert.equal(await own(), "new\n");
  await page.prompt("/chalin undo");
  assert.equal(await own(), "old\n");
});

test("a key that a server quotes in its refusal does not reach the worker", async (t) => {
  const { tab } = await testSite(t, { look: () => ({ status: 401, text: "Incorrect API key: THE-PAGE-KEY" }) });
  const page = await tab();
  assert.match((await page.route(route("single", step("scout", "look")))).text, /Incorrect API key: \[key\]/);
  assert.doesNotMatch(await page.page.evaluate(() => toWorker.join()), /THE-PAGE-KEY/);
});

test("a step's backslash paths work, and are guarded as those with slashes are", async (t) => {
  const paths = ["src\\a.txt", ".pi-chalin\\agents\\new.md", "..\\home\\b.txt"];
  const { tab } = await testSite(t, { change: paths.map((path) => write(path, "NEW")) });
  const page = await tab();
  page.answer = () => (page.asked.length === 1 ? 0 : null);
  assert.deepEqual(changes(await page.route(route("single", step("worker", "change")))), ["src/a.txt added"]);
  assert.deepEqual([await page.read(paths[0]), await page.read(paths[1])], ["NEW", undefined]);
  assert.match((await page.call("read", { path: paths[2] })).text, /no file/);
});

test("nor does a key that is given as a header, be it quoted in part or escaped", async (t) => {
  const headers = {
    auth: { authorization: "Bearer SECRET-ONE", "x-off": null },
    model: { "x-gateway": "id=7; key=SECRET/TWO==" },
  };
  const text = "Refused: SECRET-ONE, SECRET/TWO== and SECRET%2FTWO%3D%3D";
  const page = await (await testSite(t, { look: () => ({ status: 401, text }) })).tab({ headers });
  assert.match(
    (await page.route(route("single", step("scout", "look")))).text,
    /Refused: \[key\], \[key\] and \[key\]/,
  );
  assert.doesNotMatch(await page.page.evaluate(() => toWorker.join()), /SECRET/);
});
