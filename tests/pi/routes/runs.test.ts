import assert from "node:assert/strict";
import { relative } from "node:path";
import { test } from "node:test";
import { malformation, overflow, USAGE } from "../../../scripts/harness/model-server.ts";
import { APPROVED, bash, never, resultOf, route, scene, sleeper, step, until, write } from "../harness/scene.ts";

test("a chain reads and changes a real project", async (t) => {
  const { sandbox, pi, read, requests } = await scene(t, {
    look: [
      {
        calls: [
          ["grep", { pattern: "old" }],
          ["find", { pattern: "*.txt" }],
          ["ls", {}],
          ["read", { path: "a.txt" }],
        ],
      },
      { text: "## Handoff\nIt is in a.txt." },
    ],
    change: [
      { calls: [["edit", { path: "a.txt", edits: [{ oldText: "old", newText: "new" }] }]] },
      write("ignored/né w.txt", "new"),
      bash(
        "mv gone.txt moved.txt && echo more >> dirty.txt && touch same.txt && git add a.txt && git -c user.name=a -c user.email=a@example.com commit -qm a",
      ),
    ],
    check: [bash("git show --stat"), bash("grep -q absent a.txt")],
  });
  sandbox.write({
    "a.txt": "old\n",
    "gone.txt": "x",
    "same.txt": "x",
    "dirty.txt": "x",
    ".gitignore": "ignored\n",
    "AGENTS.md": "House rule 7.",
  });
  sandbox.commitAll();
  sandbox.write({ "dirty.txt": "the user's edit\n", "untracked.txt": "the user's file" });

  const session = pi({ answer: (_question, [approveOnce]) => approveOnce });
  const request = route("chain", step("scout", "look"), step("worker", "change"), step("reviewer", "check"));
  const { text, details, statuses } = await session.route(request);

  assert.deepEqual([details.run.status, ...statuses], Array(4).fill("complete"));
  assert.equal(read("a.txt"), "new\n");
  const found = requests("look")[1]
    .body.messages.slice(-4)
    .map((message) => message.content);
  assert.deepEqual(
    found.map((output) => /a\.txt|^old/.test(output)),
    [true, true, true, true],
  );
  for (const part of ["House rule 7.", JSON.stringify(request), "The goal", "It is in a.txt."])
    assert.ok(requests("change")[0].opening.includes(part), part);
  assert.deepEqual(
    requests("check")[0]
      .tools.filter((name) => !name.startsWith("chalin_memory"))
      .toSorted(),
    ["bash", "chalin_project_discovery", "chalin_project_snapshot", "find", "grep", "ls", "read"],
  );
  assert.deepEqual(
    [requests("look")[0].body.reasoning_effort, requests("change")[0].body.reasoning_effort],
    ["low", "high"],
  );

  assert.match(text, /^Route complete: 3 of 3/);
  assert.match(text, /`grep -q absent a.txt` \(exit 1\)/);
  const changed = details.run.changedFiles.map(({ path, change }) => `${path} ${change}`);
  assert.deepEqual(changed, [
    "a.txt modified",
    "dirty.txt modified",
    "gone.txt deleted",
    "ignored/né w.txt added",
    "moved.txt added",
  ]);
  assert.doesNotMatch(sandbox.git("status", "--porcelain", "--untracked-files=all"), /pi-chalin/);
  assert.match(read(relative(sandbox.project, details.run.logsPath)), /It is in a\.txt/);

  assert.ok(session.records.some((record) => record.partialResult?.details?.run?.status === "running"));
  const replies = [undefined, "look", "change", "check"].flatMap((task) => requests(task)).length;
  assert.equal((await session.send({ type: "get_session_stats" })).data.tokens.total, replies * USAGE.total_tokens);
});

test("a reviewer's check leaves tracked files as they are, and changes in a nested repository are seen", async (t) => {
  const { sandbox, pi, read } = await scene(t, {
    check: [bash("npm test")],
    change: [bash("echo more >> nested/f.txt")],
  });
  sandbox.write({ "package.json": { scripts: { test: "echo new > snapshot.txt" } }, "snapshot.txt": "old" });
  sandbox.commitAll();
  sandbox.write({ "nested/f.txt": "dirty", "nested/other.txt": "dirty" });
  sandbox.git("init", "--quiet", "nested");
  const request = route("chain", step("reviewer", "check"), step("worker", "change"));
  const { details } = await pi({ args: APPROVED }).route(request);
  const changed = details.run.steps.map(({ changedFiles }) =>
    changedFiles.map(({ path, change }) => `${path} ${change}`),
  );
  assert.deepEqual(changed, [[], ["nested/f.txt modified"]]);
  assert.equal(read("snapshot.txt"), "old");
});

test("provider faults end each step as they should", async (t) => {
  let attempts = 0;
  const { pi, requests } = await scene(t, {
    limited: () => (attempts++ === 0 ? { status: 429, headers: { "retry-after": "0" } } : undefined),
    refused: [{ status: 401, text: "bad key" }],
    cut: [{ text: "## Handoff\nHalf", finish: "length" }],
    empty: [{ text: "" }],
    clumsy: [
      {
        calls: [
          ["read", { path: "a", offset: "many" }],
          ["grep", {}],
        ],
      },
    ],
  });
  const tasks = ["limited", "refused", "cut", "empty", "clumsy"];
  const { text, statuses } = await pi().route(
    route("dag", ...tasks.map((id) => step("scout", id, { id })), step("scout", "next", { after: ["cut"] })),
  );
  assert.deepEqual(statuses, ["complete", "failed", "failed", "failed", "complete", "skipped"]);
  assert.deepEqual(
    tasks.map((task) => requests(task).length),
    [2, 1, 1, 1, 2],
  );
  assert.match(text, /^Route failed: 2 of 6 steps complete\.\n- refused \(scout\) failed: .*401.*bad key/);
  assert.match(requests("clumsy")[1].last, /pattern/);
});

test("a small window holds, whatever the tools return", async (t) => {
  const noise = (length, seed) =>
    Array.from({ length }, (_, index) => (Math.imul(index + seed, 2654435761) >>> 9) % 256);
  const lines = (make) => Array.from({ length: 500 }, (_, index) => make(index)).join("\n");
  const files = {
    prose: lines((index) => `The quick brown fox number ${index} jumps over the lazy dog again.`),
    base64: lines((index) => Buffer.from(noise(48, index * 48)).toString("base64")),
    numbers: lines((index) => noise(16, index * 16).join(" ")),
    chinese: lines((index) => String.fromCodePoint(...noise(24, index).map((byte) => 0x4e00 + byte * 3))),
    emoji: lines((index) => String.fromCodePoint(...noise(16, index).map((byte) => 0x1f400 + byte))),
  };
  const unread = Object.keys(files);
  const isForNotes = (request) => request.last.includes("Write the notes");
  const { sandbox, pi, requests } = await scene(t, {
    read: (request) =>
      unread.length > 0 && !isForNotes(request) ? { calls: [["read", { path: unread.shift() }]] } : undefined,
  });
  sandbox.write({
    ...files,
    "AGENTS.md": files.prose,
    "../home/.pi/chalin/config.json": { agents: { modelOverrides: { scout: "scripted/small" } } },
  });
  assert.deepEqual((await pi().route(route("single", step("scout", "read")))).statuses, ["complete"]);
  assert.deepEqual(
    requests("read")
      .filter((request) => !isForNotes(request))
      .map(({ body }) => [body.model, body.max_completion_tokens]),
    Array(6).fill(["small", 2000]),
  );
});

test("Esc aborts every request and process at once", async (t) => {
  const sleep = sleeper(t);
  const { pi, requests } = await scene(t, {
    hang: () => never,
    sleep: [bash(`echo a > begun; ${sleep.command} & wait`)],
  });
  const session = pi({ args: APPROVED });
  const done = session.prompt(JSON.stringify(route("parallel", step("scout", "hang"), step("worker", "sleep"))));
  await until(t, () => requests("hang").length > 0 && sleep.isRunning());
  assert.equal((await session.send({ type: "bash", command: 'echo "[$PI_CHALIN_CHILD]"' })).data.output, "[]\n");
  await session.send({ type: "abort" });
  const { statuses, text } = resultOf(await done);
  assert.deepEqual(statuses, ["paused", "paused"]);
  assert.match(text, /Files changed: begun \(added, \+1 -0\)/);
  await Promise.all([requests("hang")[0].closed, sleep.untilEnded()]);
  assert.deepEqual((await session.route(route("single", step("worker", "again")))).statuses, ["complete"]);
});

test("the scripted server is as strict as a real one", async () => {
  const call = { role: "assistant", tool_calls: [{ id: "a", function: { name: "x", arguments: "{}" } }] };
  const [user, result] = [
    { role: "user", content: "hi" },
    { role: "tool", tool_call_id: "a", content: "ok" },
  ];
  assert.equal(malformation([user, call, result]), undefined);
  assert.match(malformation([user, call, user, result]), /without a result/);
  assert.match(malformation([user, result]), /answers no tool call/);
  assert.match(malformation([{ role: "user", content: " " }]), /is empty/);
  const body = { messages: [{ role: "user", content: "word ".repeat(1000) }], max_tokens: 500 };
  assert.equal(await overflow(body, 1600), undefined);
  assert.match(await overflow(body, 1400), /maximum context length/);
});

test("arguments in a weak model's spelling get past Pi's check, and a null is never written as text", async (t) => {
  const { pi, read, requests } = await scene(t, { make: [write("a.txt", null), write("b.txt", 7)] });
  const steps = JSON.stringify([step("worker", "make", { verify: '["test -f b.txt"]' })]);
  const { text, statuses } = await pi({ args: APPROVED }).route({ task: "The goal", topology: "Single", steps });
  assert.deepEqual([statuses, read("b.txt")], [["complete"], "7"]);
  assert.match(text, /`test -f b.txt` passed/);
  assert.match(requests("make")[1].last, /content/);
  assert.throws(() => read("a.txt"));
});
