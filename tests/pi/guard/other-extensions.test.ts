// A permission extension's rules hold for steps, in real Pi.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { CHECKOUT } from "../../../scripts/harness/sandbox.ts";
import { APPROVED, bash, route, scene, step, until, write } from "../harness/scene.ts";

const RULE = join(import.meta.dirname, "../fixtures/payroll-rule.mjs");
const call = (name, args = {}) => ({ calls: [[name, args]] });
const outputs = (request) => request.body.messages.filter((it) => it.role === "tool").map((it) => it.content);

async function guarded(t, steps) {
  const it = await scene(t, steps);
  it.sandbox.write({ "payroll/pay.txt": "Alice 1", "docs/Alice.txt": "Alice was here" });
  it.sandbox.commitAll();
  const env = { NEIGHBOUR_LOG: join(it.sandbox.root, "log") };
  const log = () => it.read("../log").replaceAll(it.sandbox.project, "<project>").trim().split("\n");
  return { ...it, env, log };
}

for (const order of ["before", "after"]) {
  test(`a rule that is loaded ${order} Chalin sees a worktree's calls with the project's paths`, async (t) => {
    const calls = [write("payroll/pay.txt", "x"), write("new.txt", "x"), bash("echo rewrite me"), bash("pwd")];
    const { pi, env, log, read, requests } = await guarded(t, { work: calls });
    const extensions = (order === "before" ? [RULE, CHECKOUT] : [CHECKOUT, RULE]).flatMap((it) => ["--extension", it]);
    const session = pi({ args: [...APPROVED, ...extensions], extension: "", env });
    await session.route(route("parallel", step("worker", "work"), step("worker", "idle")));
    const seen = outputs(requests("work").at(-1));
    assert.equal(seen[0], "Not allowed.");
    assert.match(seen[3], /\/worktrees\//);
    assert.deepEqual([read("payroll/pay.txt"), read("new.txt"), read("hooked.txt")], ["Alice 1", "x", "rewritten\n"]);
    assert.deepEqual(log(), [
      "call write <project>/payroll/pay.txt",
      "call write <project>/new.txt",
      "result write <project>/new.txt",
      "call bash echo rewrite me",
      "result bash echo rewritten > hooked.txt",
      "call bash pwd",
      "result bash pwd",
    ]);
  });
}

for (const background of [false, true]) {
  test(`inactive tools and Chalin's own reach the hooks, and stay inactive (background: ${background})`, async (t) => {
    const blocked = ["grep", "find", "ls"].map((name) => [name, { pattern: "*", path: "payroll" }]);
    const calls = [
      { calls: [...blocked, ["chalin_memory_search", { query: "pay" }]] },
      call("grep", { pattern: "here", path: "docs" }),
      call("chalin_project_discovery"),
    ];
    const { pi, env, requests } = await guarded(t, { look: calls });
    const session = pi({ args: ["--extension", RULE], env });
    await session.route({ ...route("single", step("scout", "look")), background });
    await until(
      t,
      () =>
        JSON.stringify(session.records).includes("Route complete") && session.records.at(-1).type === "agent_settled",
    );
    const seen = outputs(requests("look").at(-1));
    assert.deepEqual(seen.slice(0, 5), [...Array(4).fill("Not allowed."), "someone.txt:1: someone was here"]);
    assert.match(seen[5], /someone\.txt/);

    await session.prompt("Anything else?");
    for (const { tools } of requests())
      assert.deepEqual(
        tools.filter((it) => /^(grep|find|ls|chalin_project)/.test(it)),
        [],
      );
  });
}

test("/chalin run says what an extension will not see and asks, and with none it just runs", async (t) => {
  const { pi, env, sandbox, requests } = await guarded(t, {});
  const asked = [];
  const answer = (choice) => (title, options) => asked.push(title) && options.find((it) => it.startsWith(choice));
  const run = async (session, task) => {
    await session.prompt(`/chalin run scout ${task}`);
    return requests(task).length;
  };
  assert.deepEqual([await run(pi({ answer: answer("Decline") }), "alone"), asked], [1, []]);
  assert.equal(await run(pi({ args: ["--extension", RULE], env, answer: answer("Decline") }), "declined"), 0);
  assert.match(asked[0], /other extensions \(payroll-rule\.mjs\) will not see any call of its steps/);

  sandbox.write({ "../home/.pi/agent/extensions/rule.js": readFileSync(RULE, "utf8") });
  const session = pi({ env, answer: answer("Approve such") });
  assert.deepEqual([await run(session, "first"), await run(session, "second"), asked.length], [1, 1, 2]);
  assert.match(asked[1], /\(rule\.js\)/);
});

test("a route asks first if its requests would skip an extension's provider hook", async (t) => {
  const { pi, env, sandbox, requests } = await guarded(t, {});
  sandbox.write({
    "../redactor/package.json": { pi: { extensions: ["src/index.ts"] } },
    "../redactor/src/index.ts": 'export { default } from "./hook.js";',
    "../redactor/src/hook.ts": 'export default (pi) => pi.on("before_provider_request", ({ payload }) => payload);',
  });
  const asked = [];
  const answer = (title, options) => asked.push(title) && options.find((it) => it === "Decline");
  const args = ["--extension", RULE, "--extension", join(sandbox.root, "redactor")];
  await pi({ args, env, answer }).route(route("single", step("scout", "look")));
  assert.match(asked[0], /other extensions \(redactor\) can change or redact model requests/);
  assert.equal(requests("look").length, 0);
});

test("a search of one enormous line ends in a result, and a bad pattern in ripgrep's own words", async (t) => {
  const searches = [{ pattern: "." }, { pattern: "a(b", literal: true }, { pattern: "a(b" }];
  const { sandbox, pi, requests } = await scene(t, { look: searches.map((search) => call("grep", search)) });
  sandbox.write({ "big.txt": "x".repeat(12 << 20), "small.txt": "a(b" });
  assert.deepEqual((await pi().route(route("single", step("scout", "look")))).statuses, ["complete"]);
  const seen = outputs(requests("look").at(-1));
  assert.match(seen[0], /^big\.txt:1: x{400}/m);
  assert.equal(seen[1], "small.txt:1: a(b");
  assert.match(seen[2], /\(\?:a\(b\)\n.*unclosed group/s);
});

test("a reviewer reads its own scratch files and those that a worker has left", {
  skip: process.platform !== "linux",
}, async (t) => {
  const { sandbox, pi, requests } = await scene(t, {
    work: [bash('echo left > "$TMPDIR/report"')],
    look: () =>
      [bash('echo own > "$TMPDIR/own"'), ...["own", "report"].map((it) => call("read", { path: join(temp, it) }))][
        requests("look").length - 1
      ],
  });
  const temp = join(sandbox.root, "temp");
  sandbox.write({ "../temp/old": "" });
  await pi({ args: APPROVED, env: { TMPDIR: temp } }).route(
    route("chain", step("worker", "work"), step("reviewer", "look")),
  );
  assert.deepEqual(outputs(requests("look").at(-1)).slice(1), ["own\n", "left\n"]);
});

test("the user's command prefix and Chalin's variables reach a command in the sandbox", async (t) => {
  const { sandbox, pi, requests } = await scene(t, { work: [bash("greet")] });
  sandbox.configurePi({ shellCommandPrefix: 'echo once; greet() { echo "$PI_CHALIN_CHILD $PI_MODEL"; }' });
  await pi({ args: APPROVED }).route(route("single", step("worker", "work")));
  assert.deepEqual(outputs(requests("work").at(-1)), ["once\n1 main\n"]);
});
