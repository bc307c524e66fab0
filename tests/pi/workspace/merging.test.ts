// The module on real git, without Pi, so that many trees can be tried.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { headless } from "../../../scripts/harness/headless.ts";
import { Sandbox } from "../../../scripts/harness/sandbox.ts";
import { scriptedSteps } from "../../../scripts/harness/scripted-steps.ts";
import { seeded } from "../../seeded.ts";
import { contents, gitState } from "../harness/trees.ts";

const lines = (name, ending = "\n") => Array.from({ length: 30 }, (_, at) => `${name} ${at}${ending}`).join("");

async function project(t, files = {}, { commit = true } = {}) {
  const sandbox = new Sandbox();
  sandbox.write({
    "../home/.pi/chalin/config.json": { safety: { approvalRiskThreshold: "none", allowCommands: ["rm"] } },
    ...files,
  });
  if (commit) sandbox.commitAll();
  const core = await headless(sandbox.project, sandbox.home, scriptedSteps(sandbox.project));
  t.after(() => core.close().then(() => sandbox.remove()));
  return {
    sandbox,
    command: core.command,
    read: (name) => fs.readFileSync(join(sandbox.project, name), "utf8"),
    run(...commands) {
      const steps = commands.map((command) => ({ agent: "worker", task: `$ ${command}` }));
      return core.tool("chalin_route", { task: "t", topology: "parallel", steps });
    },
  };
}

test("random work on random dirty trees is merged or kept, loses nothing, and can be undone", async (t) => {
  const names = ["a.txt", "b é.txt", "dir/c.txt", "dir/deep/d.txt", "e.txt", "f.txt"];
  const outcomes = { complete: 0, blocked: 0 };
  for (let seed = 1; seed <= Number(process.env.CHALIN_MERGE_CASES ?? 8); seed++) {
    const random = seeded(seed);
    const endings = names.map(() => ["\n", "\r\n"][random(2)]);
    const { sandbox, run, command } = await project(
      t,
      Object.fromEntries(names.map((name, at) => [name, lines(name, endings[at])])),
    );
    sandbox.git("config", "core.autocrlf", ["false", "true", "input"][random(3)]);
    const dirty = names.filter(() => random(2));
    for (const name of [...dirty, "untracked.txt"]) {
      fs.appendFileSync(join(sandbox.project, name), `USER ${name};`);
      if (random(2)) sandbox.git("-c", "core.safecrlf=false", "add", name);
    }
    const [start, git] = [contents(sandbox.project), gitState(sandbox)];

    const writers = Array.from({ length: 2 + random(3) }, (_, writer) => {
      const [name, mark] = [names[random(names.length)], `WRITER-${writer};`];
      const edits = [
        `sed -i '${1 + 10 * random(3)}s/^/${mark}/' '${name}'`,
        `sed -i '1s/^/${mark}/' '${names[0]}'`,
        `mv '${name}' 'moved-${writer}.txt' && echo '${mark}' > 'note-${writer}'`,
        `printf '\\0${mark}' > new-${random(2)}.bin && chmod +x '${name}'`,
        `printf '${mark}' > 'own-${writer}'${dirty.includes(name) ? "" : ` && rm '${name}'`}`,
      ];
      return { mark, command: edits[random(edits.length)] };
    });
    const { text, details } = await run(...writers.map((writer) => writer.command));
    const [end, story] = [contents(sandbox.project), `seed ${seed}: ${JSON.stringify(writers)}\n${text}`];
    const all = (tree) => Object.values(tree).join("\n");

    assert.doesNotMatch(all(end), /^(<{7}|={7}|>{7})/m, story);
    for (const name of [...dirty, "untracked.txt"]) assert.ok(all(end).includes(`USER ${name};`), story);
    for (const [at, { status, unmerged }] of details.run.steps.entries()) {
      assert.ok(status in outcomes, story);
      outcomes[status]++;
      assert.equal(all(end).includes(writers[at].mark), status === "complete", story);
      if (status === "blocked")
        assert.ok(all(contents(unmerged.worktree)).includes(writers[at].mark) && fs.existsSync(unmerged.patch), story);
    }
    const kept = details.run.steps.filter((step) => step.unmerged).length;
    assert.equal(sandbox.git("worktree", "list").trim().split("\n").length, 1 + kept, story);
    assert.deepEqual(gitState(sandbox), git, story);
    await command("undo");
    assert.deepEqual(contents(sandbox.project), start, story);
    await command("undo");
    assert.deepEqual(contents(sandbox.project), end, story);
  }
  assert.ok(outcomes.complete > 0 && outcomes.blocked > 0, JSON.stringify(outcomes));
});

test("files and folders swap places, and no attribute or filter changes a byte", async (t) => {
  const files = {
    ".gitattributes": "* text=auto eol=lf ident\n*.up filter=upper\n",
    file: "1",
    "folder/x": "2",
    "keep.up": "lower $Id$\n",
  };
  const { sandbox, run, read, command } = await project(t, files);
  sandbox.git("config", "filter.upper.clean", "tr a-z A-Z");
  const start = contents(sandbox.project);
  const { text } = await run(
    "rm file && mkdir file && echo 3 > file/y",
    "rm -r folder && ln -s file folder && printf 'more\\r\\n' >> keep.up",
  );
  assert.match(text, /^Route complete/);
  assert.deepEqual([read("folder/y"), read("keep.up")], ["3\n", "lower $Id$\nmore\r\n"]);
  assert.match((await run("echo 4 > file/z")).text, /^Route complete.*file\/z \(added, \+1 -0\)\nSpent/s);
  await command("undo");
  await command(`undo ${text.match(/Run (\S+)\.$/)[1]}`);
  assert.deepEqual(contents(sandbox.project), start);
});

test("ignored files are never overwritten by a merge or deleted by an undo", async (t) => {
  const { sandbox, run, read, command } = await project(t, {
    ".gitignore": "*.local\nout/\n",
    "a.local": "MINE",
    "out/x": "MINE",
  });
  const { details } = await run("echo '' > .gitignore && echo theirs > a.local", "echo theirs > out");
  assert.deepEqual(
    [details.run.steps.map((it) => it.status), read("a.local"), read("out/x")],
    [["blocked", "failed"], "MINE", "MINE"],
  );

  assert.match((await run("echo '' > .gitignore")).text, /Files changed: .gitignore \(modified, \+1 -2\)\nSpent/);
  await command("undo");
  assert.deepEqual(
    [read(".gitignore"), read("a.local"), sandbox.git("status", "--porcelain")],
    ["*.local\nout/\n", "MINE", ""],
  );
});

test("a merge that cannot be written in full leaves the tree as it was", async (t) => {
  const { sandbox, run } = await project(t, { a: "1", "locked/b": "2", z: "3" });
  const [start, locked] = [contents(sandbox.project), join(sandbox.project, "locked")];
  // Permissions do not stop root.
  const lock = (on) =>
    process.getuid() === 0
      ? spawnSync("chattr", [on ? "+i" : "-i", locked]).status === 0
      : !fs.chmodSync(locked, on ? 0o555 : 0o755);
  if (!lock(true)) return t.skip("no folder can be made read-only here");
  const { text } = await run("echo x > a && echo x > locked/b && rm z", "true").finally(() => lock(false));
  assert.match(text, /step-1 \(worker\) failed: its work was not merged, because locked\/b could not be changed/);
  assert.deepEqual(contents(sandbox.project), start);
});

test("undo outlives the user's git gc, keeps permissions, and works without a repository", async (t) => {
  for (const commit of [true, false]) {
    const { sandbox, run, read, command } = await project(t, { "secret.conf": "old" }, { commit });
    fs.chmodSync(join(sandbox.project, "secret.conf"), 0o600);
    await run("echo new > secret.conf");
    if (commit) {
      sandbox.git("commit", "--quiet", "--all", "--amend", "--message=New");
      sandbox.git("reflog", "expire", "--expire=now", "--all");
      sandbox.git("gc", "--quiet", "--prune=now");
    }
    assert.match(await command("diff"), /-old\n.*\n\+new\n/);
    await command("undo");
    assert.deepEqual(
      [read("secret.conf"), fs.statSync(join(sandbox.project, "secret.conf")).mode & 0o777],
      ["old", 0o600],
    );
    if (commit) continue;
    fs.rmSync(join(sandbox.home, ".cache"), { recursive: true });
    assert.match(await command("undo"), /was not undone, and nothing was changed.*cache/s);
  }
});

test("without git, a commit or its submodules, writers take turns and the result says why", async (t) => {
  const setups = {
    "the project is not a git repository": () => {},
    "the repository has no commit yet": (sandbox) => sandbox.git("init", "--quiet"),
    "a worktree would lack the project's submodules": (sandbox) => {
      sandbox.git("-C", "lib", "init", "--quiet");
      sandbox.git("-C", "lib", "commit", "--quiet", "--allow-empty", "--message=Start");
      sandbox.git("init", "--quiet");
      sandbox.git("-c", "advice.addEmbeddedRepo=false", "add", "--no-warn-embedded-repo", "lib");
      sandbox.git("commit", "--quiet", "--message=Start");
    },
  };
  for (const [reason, setUp] of Object.entries(setups)) {
    const { sandbox, run, read, command } = await project(t, { "lib/log": "" }, { commit: false });
    setUp(sandbox);
    const { text } = await run("echo 1 >> lib/log", "echo 2 >> lib/log");
    assert.ok(text.includes(`Warning: Writers took turns in the main tree, because ${reason}.`), text);
    assert.equal(read("lib/log"), "1\n2\n");
    await command("undo");
    assert.equal(read("lib/log"), "");
  }
});

test("a worktree keeps off the user's branches and packages, and says what stays behind", async (t) => {
  const files = {
    ".gitignore": "node_modules/\ndist/\n",
    "node_modules/.package-lock.json": "MINE",
    "node_modules/.bin/one": "",
    key: "private",
    same: "1\n",
  };
  const { sandbox, run, read, command } = await project(t, {
    ...files,
    "../home/.gitconfig": "[merge]\ndefault = union\n",
  });
  fs.chmodSync(join(sandbox.project, "key"), 0o600);
  const [start, git] = [contents(sandbox.project), gitState(sandbox)];
  const { text, details } = await run(
    "git checkout -b mine",
    "cd node_modules && echo new > .package-lock.json && mkdir two && touch .bin/two && cd .. && echo 2 > same && git add same",
    `mkdir dist && touch dist/built && mv key moved && echo ${sandbox.project}/x > config`,
    "echo 3 > same",
  );
  assert.deepEqual(
    details.run.steps.map((it) => it.status),
    ["failed", "complete", "complete", "blocked"],
    text,
  );
  assert.match(
    text,
    /Refused: `bash git checkout -b mine`.*install again for: node_modules\..*not merged: dist\..*will be gone, into: config\./s,
  );
  assert.deepEqual(
    [read("same"), fs.statSync(join(sandbox.project, "moved")).mode & 0o777, gitState(sandbox)],
    ["2\n", 0o600, git],
  );
  await command("undo");
  assert.deepEqual(contents(sandbox.project), start);
});
