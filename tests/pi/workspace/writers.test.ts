import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { APPROVED, bash, never, resultOf, route, scene, step, until, write } from "../harness/scene.ts";
import { contents, gitState } from "../harness/trees.ts";

const TEN = Array.from({ length: 10 }, (_, at) => `line ${at + 1}\n`).join("");
const edit = (path, oldText, newText) => ({ calls: [["edit", { path, edits: [{ oldText, newText }] }]] });
const worker = (task, more = {}) => step("worker", task, { id: task, expectChanges: undefined, ...more });
const worktrees = (sandbox) => sandbox.git("worktree", "list").trim().split("\n").length - 1;
const RESOLVING = "The work of the step b (worker) clashes with the project as it is now, in: shared.txt";

test("parallel writers start from the dirty tree, and every kind of change comes back without touching git", async (t) => {
  const steps = {};
  const { sandbox, pi: start, read, requests } = await scene(t, steps);
  const main = sandbox.project;
  sandbox.write({
    "shared.txt": TEN,
    "crlf.txt": "a\r\nb\r\n",
    "gone.txt": "x",
    "old name.txt": TEN.toUpperCase(),
    ".gitignore": "node_modules/\n",
    "packages/own/index.js": "main",
  });
  sandbox.commitAll();
  sandbox.write({ "gone.txt": "stashed" });
  sandbox.git("stash");
  sandbox.write({ "staged.txt": "STAGED", "node_modules/dep/index.js": "DEPENDENCY" });
  sandbox.git("add", "staged.txt");
  sandbox.write({
    "staged.txt": "STAGED AND MORE",
    "untracked.txt": "UNTRACKED",
    ".git/hooks/post-checkout": `#!/bin/sh\ntouch ${main}/hook-ran`,
  });
  fs.chmodSync(join(main, ".git/hooks/post-checkout"), 0o755);
  fs.symlinkSync("../packages/own", join(main, "node_modules/own"));
  const git = gitState(sandbox);

  const bothAtWork = Promise.withResolvers();
  const first = [
    bash(
      "printf changed > packages/own/index.js; cat staged.txt untracked.txt node_modules/dep/index.js node_modules/own/index.js",
    ),
    edit(join(main, "shared.txt"), "line 1\n", "first\n"),
    bash(`cd ${main} && printf '\\0\\377' > data.bin && printf 'echo' > run.sh && chmod +x run.sh && rm gone.txt`),
  ];
  steps.a = (request) => first[request.turn] ?? bothAtWork.promise;
  const second = [
    edit("shared.txt", "line 10", "last"),
    bash("mv 'old name.txt' 'né w.txt'"),
    edit("crlf.txt", "b", "c"),
  ];
  steps.b = (request) => {
    if (second[request.turn]) return second[request.turn];
    return until(t, () => requests("a").length === 4)
      .then(() => {
        assert.deepEqual(
          [read("shared.txt"), worktrees(sandbox), fs.existsSync(join(main, "run.sh"))],
          [TEN, 2, false],
        );
        sandbox.write({ "shared.txt": TEN.replace("line 5", "the user's") });
        bothAtWork.resolve({ text: "Changed shared.txt:1." });
      })
      .then(() => ({ text: "Done." }));
  };
  steps.c = [bash("cat shared.txt > seen.txt")];
  const pi = start({ args: APPROVED });
  const { text, statuses, details } = await pi.route(
    route("dag", worker("a"), worker("b"), worker("c", { after: ["a", "b"] })),
  );

  assert.deepEqual(statuses, ["complete", "complete", "complete"], text);
  assert.match(requests("a")[1].last, /STAGED AND MOREUNTRACKEDDEPENDENCYchanged/);
  assert.deepEqual(
    details.run.steps.map((it) => it.isolated),
    [true, true, false],
  );
  const merged = TEN.replace("line 1\n", "first\n").replace("line 5", "the user's").replace("line 10", "last");
  assert.deepEqual(["shared.txt", "seen.txt", "crlf.txt", "né w.txt", "run.sh"].map(read), [
    merged,
    merged,
    "a\r\nc\r\n",
    TEN.toUpperCase(),
    "echo",
  ]);
  assert.deepEqual(
    [[...fs.readFileSync(join(main, "data.bin"))], fs.statSync(join(main, "run.sh")).mode & 0o100],
    [[0, 255], 0o100],
  );
  assert.deepEqual(
    ["gone.txt", "old name.txt", "hook-ran"].filter((name) => fs.existsSync(join(main, name))),
    [],
  );
  assert.deepEqual([gitState(sandbox), worktrees(sandbox), read("node_modules/dep/index.js")], [git, 0, "DEPENDENCY"]);
  assert.match(text, /shared.txt \(modified, \+2 -2\)/);
  assert.doesNotMatch(text, /node_modules.*\(added|It cites/);

  await pi.prompt("/chalin undo");
  assert.deepEqual(["shared.txt", "gone.txt", "staged.txt"].map(read), [
    TEN.replace("line 5", "the user's"),
    "x",
    "STAGED AND MORE",
  ]);
});

async function clashing(t, resolver) {
  const it = await scene(t, {
    a: [edit("shared.txt", "line 5", "from a")],
    b: [edit("shared.txt", "line 5", "from b"), write("other.txt", "b")],
    [RESOLVING]: resolver,
  });
  it.sandbox.write({ "shared.txt": TEN });
  it.sandbox.commitAll();
  const pi = it.pi({ args: APPROVED });
  return {
    ...it,
    pi,
    ...(await pi.route(route("dag", worker("a"), worker("b"), step("scout", "after", { after: ["b"] })))),
  };
}

test("a conflict is settled away from the user's tree", async (t) => {
  const { statuses, text, read, requests, sandbox } = await clashing(t, [
    bash("cat shared.txt"),
    bash("sed -i '/^<<<<<<</,/^>>>>>>>/c from a and b' shared.txt"),
  ]);
  assert.match(requests(RESOLVING)[1].last, /<<<<<<<.*from a.*line 5.*=======.*from b.*>>>>>>>/s);
  assert.deepEqual([statuses, worktrees(sandbox)], [["complete", "complete", "complete"], 0]);
  assert.deepEqual([read("shared.txt"), read("other.txt")], [TEN.replace("line 5", "from a and b"), "b"]);
  assert.match(text, /Its merge had a conflict in shared.txt/);
});

test("a conflict that is only said to be settled reaches nothing, and its work is kept", async (t) => {
  const { statuses, text, read, sandbox, details, pi } = await clashing(t, [
    bash("sed -i '/^<<<<<<</d; /^>>>>>>>/d' shared.txt"),
  ]);
  assert.deepEqual(
    [statuses, read("shared.txt")],
    [["complete", "blocked", "skipped"], TEN.replace("line 5", "from a")],
  );
  assert.match(
    text,
    /b \(worker\) needs the user's decision: its work clashes with the tree in shared.txt.*as the patch ~\/.pi\/chalin\/projects\/\w+\/runs\/\S+-2.patch/s,
  );
  const { patch, worktree } = details.run.steps[1].unmerged;
  assert.ok(worktree.startsWith(join(sandbox.home, ".cache/")) && fs.existsSync(join(worktree, "other.txt")));
  await pi.prompt("/chalin diff");
  assert.match(pi.notices().at(-1), /\+from a.*Not merged, from b.*\+from b/s);
  await pi.prompt("/chalin undo");
  sandbox.git("apply", patch);
  assert.deepEqual([read("shared.txt"), read("other.txt")], [TEN.replace("line 5", "from b"), "b"]);
});

test("work that is stopped, or whose worktree git cannot read, is kept", async (t) => {
  const steps = {
    broken: [write("x.txt", "x"), bash("node -e 'fs.writeFileSync(`.gi`+`t`, ``)'")],
    stopped: (request) => (request.turn === 0 ? write("y.txt", "y") : never),
    waiting: [write("z.txt", "z")],
  };
  const { sandbox, pi: start } = await scene(t, steps);
  // A sandbox would keep the worktree whole.
  sandbox.write({ "../home/.pi/chalin/config.json": { safety: { sandbox: "off" } } });
  sandbox.commitAll();
  const pi = start({ args: APPROVED });
  const result = pi.prompt(JSON.stringify(route("parallel", worker("broken"), worker("stopped"), worker("waiting"))));
  await pi.waitFor((record) =>
    /broken \(worker\): failed.*waiting for its merge/s.test(record.partialResult?.content[0]?.text),
  );
  await until(t, () =>
    pi.records.some((record) => record.toolName === "write" && record.result?.content[0]?.text.includes("y.txt")),
  );
  await pi.send({ type: "abort" });
  const { statuses, details } = resultOf(await result);
  assert.deepEqual([statuses, contents(sandbox.project)], [["failed", "paused", "paused"], {}]);
  assert.deepEqual(
    details.run.steps.map((it) => Object.keys(contents(it.unmerged.worktree))),
    [["x.txt"], ["y.txt"], ["z.txt"]],
  );
});

test("Pi can be started in a subfolder of a linked worktree", async (t) => {
  const { sandbox, pi } = await scene(t, { a: [write("a.txt", "a")], b: [bash("cp ../top.txt b.txt")] });
  sandbox.write({ "top.txt": "top" });
  sandbox.commitAll();
  sandbox.git("worktree", "add", "--quiet", "-b", "side", "../linked tree");
  const cwd = join(sandbox.root, "linked tree/empty");
  fs.mkdirSync(cwd);
  const { text } = await pi({ args: APPROVED, cwd }).route(route("parallel", worker("a"), worker("b")));
  assert.deepEqual(
    [Object.keys(contents(cwd)), Object.keys(contents(sandbox.project)), worktrees(sandbox)],
    [["a.txt", "b.txt"], ["top.txt"], 1],
    text,
  );
});

test("undo takes back a lone writer's changes and none of the user's, and an overlap stops it", async (t) => {
  const steps = {};
  const { sandbox, pi: start, read, requests } = await scene(t, steps);
  sandbox.write({ "a.txt": TEN, "b.txt": "b", ".gitignore": "*.local\n", "own.local": "old" });
  sandbox.commitAll();
  const change = (from, to) => sandbox.write({ "a.txt": read("a.txt").replace(from, to) });
  change("line 1\n", "before\n");
  steps.solo = (request) => {
    if (request.turn === 1) change("line 3", "during");
    if (request.turn === 1) sandbox.write({ "b.txt": "the user's" });
    return [
      edit("a.txt", "line 5", "five"),
      bash("sed -i s/line.7/seven/ a.txt; echo new > c.txt"),
      write("own.local", "new"),
    ][request.turn];
  };
  const pi = start({ args: APPROVED });
  assert.match(
    (await pi.route(route("single", worker("solo")))).text,
    /Files changed: a.txt \(modified, \+2 -2\), c.txt \(added, \+1 -0\), own.local \(modified, \+1 -1\)\n/,
  );
  await pi.prompt("/chalin diff");
  assert.match(pi.notices().at(-1), /\+five.*\+new.*\+seven/s);
  assert.doesNotMatch(pi.notices().at(-1), /^\+(before|during|the user's)/m);

  change("line 10", "after");
  change("seven", "overlap");
  const overlapping = contents(sandbox.project);
  await pi.prompt("/chalin undo");
  assert.match(pi.notices().at(-1), /nothing was changed.*overlap it in a.txt/s);
  assert.deepEqual(contents(sandbox.project), overlapping);

  change("overlap", "seven");
  const done = contents(sandbox.project);
  await pi.prompt("/chalin undo");
  const users = TEN.replace("line 1\n", "before\n").replace("line 3", "during").replace("line 10", "after");
  assert.deepEqual(
    [["a.txt", "b.txt", "own.local"].map(read), fs.existsSync(join(sandbox.project, "c.txt"))],
    [[users, "the user's", "old"], false],
  );
  await pi.prompt("Hello");
  assert.match(JSON.stringify(requests().at(-1).body), /The user undid run/);
  await pi.close();
  await start().prompt("/chalin undo");
  assert.deepEqual(contents(sandbox.project), done);
});

test("checks that pass apart and fail together fail the run, and a reader that writes is flagged", async (t) => {
  const steps = { a: [write("a.flag", "")], b: [write("b.flag", "")], look: [bash("npm test")] };
  const { sandbox, pi: start } = await scene(t, steps);
  sandbox.write({
    "package.json": { scripts: { test: "node check.js" } },
    "check.js": "require('fs').writeFileSync('log.txt', 'ran')",
    "log.txt": "",
  });
  sandbox.commitAll();
  const pi = start({ args: APPROVED });
  const verify = ["test $(ls *.flag | wc -l) = 1"];
  const { text, statuses, details } = await pi.route(
    route("dag", worker("a", { verify }), worker("b", { verify }), step("scout", "next", { after: ["a"] })),
  );
  assert.deepEqual(statuses, ["complete", "failed", "complete"], text);
  assert.deepEqual(
    [details.run.steps[1].checks[0].status, details.run.steps[1].checksAfterMerge[0].status],
    ["passed", "failed"],
  );
  // In a sandbox its change would not last.
  sandbox.write({ "../home/.pi/chalin/config.json": { safety: { sandbox: "off" } } });
  assert.match(
    (await pi.route(route("single", step("reviewer", "look")))).text,
    /Warning: step-1 \(reviewer\) is a reader, but changed log.txt\./,
  );
});
