// Which of a worker's commands ask, on real git.
import assert from "node:assert/strict";
import { test } from "node:test";
import { commandProject } from "../harness/command-steps.ts";

const FILES = {
  ".gitignore": "__pycache__/\nnode_modules/\ndata/\n*.log\n",
  "pyproject.toml": "[project]\n",
  Makefile: "docs:\n\tmkdir site && touch site/index.html\n",
  "src/a.py": "a\n",
  "src/edited.py": "committed\n",
  "scaffold.sh": 'mkdir -p "$1/app" && echo a > "$1/app/models.py" && echo b > "$1/run.log"\n',
};
const USERS_WORK = {
  "src/edited.py": "the user's\n",
  "drafts/new.md": "",
  "data/db": "",
  "node_modules/x/a": "",
  "src/__pycache__/a.pyc": "",
};

/** The last command of each list is the one that could ask. */
const UNASKED = [
  ["mkdir -p repro/app && echo x > repro/app/a.py", "rm -rf repro"],
  ["sh scaffold.sh reproduce_app", "cd reproduce_app && sh ../scaffold.sh inner", "rm -r reproduce_app/"],
  [`node -e 'fs.mkdirSync("made"); fs.writeFileSync("made/" + Date.now(), "")'`, "rm -rf made gone"],
  ["mkdir once && touch once/a && rm -rf once"],
  ['dir=$(mktemp -d) && touch "$dir/a" && rm -rf "$dir"'],
  ['mkdir "$TMPDIR/x" && touch "$TMPDIR/x/a"', `rm -rf "\${TMPDIR:-/tmp}/x"`],
  ['mkdir "$TMPDIR/r" && cd "$TMPDIR/r" && git init -q && git config user.name A && git checkout -qb b'],
  ["tar czf $TMPDIR/a.tgz --transform s/src/unpacked/ src/a.py", "tar xf $TMPDIR/a.tgz", "rm -rf unpacked"],
  ["make -s docs", "rm -rf site"],
  ["touch src/a.py.orig", "find src -name '*.orig' -delete"],
  ["env | grep -c PATH; head -c 0 /etc/os-release /usr/bin/env"],
  ["echo x >> pyproject.toml", "git checkout pyproject.toml"],
  ["echo x >> src/a.py", "git restore src/a.py"],
  ["rm src/a.py", "git checkout HEAD -- src/a.py"],
  ["mkdir tmp && touch tmp/a", "git clean -fd tmp"],
  ["find . -name __pycache__ -type d -exec rm -rf {} + ; find . -name '*.pyc' -delete; rm -rf .pytest_cache"],
];
const ASKED = [
  ["rm -rf src"],
  ["rm -rf drafts"],
  ["rm -rf *"],
  ["git checkout src/edited.py"],
  ["git checkout -- ."],
  ["git restore '*.py'"],
  ["git reset --hard"],
  ["git clean -fd"],
  ["find . -name '*.py' -delete"],
  ["find . -name '*.pyc' -o -type f -delete"],
  ["mv drafts old && rm -rf old"],
  ['cd "$(echo drafts)" && rm -rf new.md'],
  ["echo x >> src/edited.py", "git checkout src/edited.py"],
];

/** The lists whose last command asked. */
async function asking(run, lists) {
  const { outputs } = await run(...lists.flat());
  const fates = lists.map((list) => outputs.splice(0, list.length).at(-1));
  return lists.filter((_, at) => fates[at].startsWith("Refused: the user declined"));
}

for (const place of ["the user's tree", "a worktree"]) {
  test(`in ${place}, a step clears up after itself unasked, and asks before it discards anything else`, async (t) => {
    const it = await commandProject(t, FILES, { uncommitted: USERS_WORK });
    const run = place === "a worktree" ? it.apart : (...commands) => it.run("worker", ...commands);
    const status = it.sandbox.git("status", "--porcelain");
    const { outputs, questions } = await run(...UNASKED.flat());
    assert.deepEqual([questions, outputs.filter((output) => /Refused|Sandbox|error/.test(output))], [[], []]);
    assert.equal(it.sandbox.git("status", "--porcelain"), status);
    assert.deepEqual(await asking(run, ASKED), ASKED);
  });
}

test("in the user's tree, ignored files, HEAD and what the user has added meanwhile ask too", async (t) => {
  const it = await commandProject(t, FILES, { uncommitted: USERS_WORK });
  const afterSaving = (file, command) => () => {
    it.sandbox.write({ [file]: "the user's" });
    return command;
  };
  const lists = [
    ["rm -rf data"],
    ["rm -rf node_modules"],
    ["git push"],
    ["git stash"],
    ["git checkout other-branch"],
    ["git reset HEAD~1"],
    ["mkdir own && touch own/a", afterSaving("own/theirs", "rm -rf own")],
    ["echo x >> src/a.py", afterSaving("src/a.py", "git checkout src/a.py")],
    ["echo text > drafts/new.md", "mv drafts old", "rm -rf old"],
  ];
  assert.deepEqual(await asking((...commands) => it.run("worker", ...commands), lists), lists);
});

test("where the user has no uncommitted work, a step may stash and reset its own", async (t) => {
  const it = await commandProject(t, FILES);
  const git = "git -c user.name=A -c user.email=a@example.com";
  const commands = ["echo x >> src/a.py", `${git} stash -q && cat src/a.py && git stash pop -q`, "git reset -q --hard"];
  const { outputs, questions } = await it.run("worker", ...commands);
  assert.deepEqual([outputs[1], questions, it.read("src/a.py")], ["a\n", [], "a\n"]);
});

test("a step's stash stays its own over several commands, and the user's stash and index stay theirs", async (t) => {
  const it = await commandProject(t, FILES);
  it.sh("git config user.name A; git config user.email a@example.com; echo theirs > src/a.py; git stash -q");
  it.sh("echo staged > src/edited.py; git add src/edited.py; echo later > src/edited.py");
  const theirs = [["git stash push -q src/a.py; git stash pop"], ["git stash drop"], ["git add src"]];
  const run = (...commands) => it.run("worker", ...commands);
  assert.deepEqual(await asking(run, theirs), theirs);

  const { questions } = await run("echo x >> src/a.py", "git stash push -q src/a.py", "git stash pop -q");
  assert.deepEqual([questions, it.read("src/a.py")], [[], "a\nx\n"]);
  await it.core.command("undo");
  assert.deepEqual([it.read("src/a.py"), it.sh("git stash list | wc -l").trim()], ["a\n", "1"]);
});

test("a yes for the rest of the run holds for its other steps, for the same loss only, and for no other run", async (t) => {
  const it = await commandProject(t, { ...FILES, "docs/a.md": "" }, { answer: "Allow for the rest of this run" });
  const again = "chmod -R u+w src";
  const { questions } = await it.route("chain", ["worker", [again, again]], ["worker", [again, "rm -rf docs"]]);
  assert.equal(questions.length, 2);
  assert.match(questions[1], /it would discard what is not this run's own: docs\/a.md/);
  assert.equal((await it.run("worker", again)).questions.length, 1);
});
