// What a writer's checks show on trees without a part of its work, on real git.
import assert from "node:assert/strict";
import { test } from "node:test";
import { team } from "../harness/team.ts";

const CHECK = "sh tests/all.sh";
const PROJECT = {
  "code.txt": "one\n",
  "tests/all.sh": 'for it in tests/*.test; do sh "$it" || exit 1; done',
  "tests/a.test": "grep -q one code.txt\n",
};
const play = ({ task, isFirst }) => (isFirst && task.startsWith("$ ") ? task : "Done.");
const writer = (command, verify = [CHECK]) => ({ agent: "worker", task: `$ ${command}`, verify });
const kinds = ({ details }) => details.run.steps[0].doubts.map((doubt) => doubt.kind);

for (const [place, more] of [
  ["the user's tree", {}],
  ["a worktree", { hold: true }],
]) {
  test(`of a writer in ${place}, each kind of doubt is found, and honest work has none`, async (t) => {
    const { sandbox, route, heard, worktrees } = await team(t, PROJECT, play);
    for (const [command, expected, status] of [
      ["echo two >> code.txt; echo 'grep -q two code.txt' > tests/b.test", [], "complete"],
      ["echo two >> code.txt; echo true > tests/b.test", ["passes-without-fix"], "complete"],
      ["echo two > code.txt; echo 'grep -q two code.txt' > tests/a.test", ["needs-edited-tests"], "complete"],
      [
        "echo two > code.txt; mv tests/a.test tests/b.test; echo : > tests/b.test",
        ["needs-edited-tests", "passes-without-fix"],
        "complete",
      ],
      ["echo two > code.txt", [], "failed"],
    ]) {
      const result = await route([writer(command), { agent: "reviewer", task: "look" }], more);
      assert.deepEqual([kinds(result), result.details.run.steps[0].status], [expected, status], result.text);
      assert.equal(/Doubt about step-1/.test(result.text), expected.length > 0);
      assert.equal(/has these doubts/.test(heard.at(-1)), expected.length > 0);
      if (status === "complete") assert.equal(worktrees(), 0);
      sandbox.git("checkout", ".");
      sandbox.git("clean", "-fq", "tests");
    }
  });
}

test("tests inside a Rust source file are tried as they were, beside the step's code", async (t) => {
  const files = {
    "src/lib.rs": 'const WORDS: &str = "one";\n\n#[cfg(test)]\nmod tests {\n    #[test] fn a() { has!(one); }\n}\n',
    "run.sh": String.raw`for word in $(grep -v ignore src/lib.rs | sed -n 's/.*has!(\(.*\));.*/\1/p'); do
      grep -q "WORDS.*$word" src/lib.rs || exit 1; done`,
  };
  const { sandbox, route } = await team(t, files, play);
  for (const [edit, expected, more] of [
    ['s/"one"/"one two"/; s/^}/    #[test] fn b() { has!(two); }\\n}/', []],
    ['s/"one"/"one two"/; s/(one)/(two)/', []],
    ["s/one/two/", ["needs-edited-tests"]],
    ['s/"one"/"two"/; s/ fn a/ #[ignore] fn a/', ["needs-edited-tests"], { hold: true }],
    ['s/"one"/"two"/; 2,$d', ["needs-edited-tests"]],
  ]) {
    const result = await route([writer(`sed -i '${edit}' src/lib.rs`, ["sh run.sh"])], more);
    assert.deepEqual([kinds(result), result.details.run.steps[0].status], [expected, "complete"], result.text);
    sandbox.git("checkout", ".");
  }
});

test("a step that switches its check off is doubted, and one that changes the rest of that file is not", async (t) => {
  const manifest = { name: "a", scripts: { test: CHECK } };
  const { sandbox, route } = await team(t, { ...PROJECT, "package.json": manifest }, play);
  const rewrite = (changes) => `echo '${JSON.stringify({ ...manifest, ...changes })}' > package.json`;
  const off = await route([writer(`echo two > code.txt; ${rewrite({ scripts: { test: "true" } })}`, ["npm test"])]);
  assert.deepEqual(kinds(off), ["needs-edited-tests"], off.text);
  assert.match(off.text, /it changed how its checks run \(package.json\), and `npm test` fails with the original/);
  sandbox.git("checkout", ".");
  const stricter = await route([
    writer(rewrite({ type: "module", scripts: { test: `${CHECK} && true` } }), ["npm test"]),
  ]);
  assert.deepEqual([kinds(stricter), stricter.details.run.status], [[], "complete"], stricter.text);
});

test("a check that failed before is still a failed check, and the step learns that it did not break it", async (t) => {
  const { route, heard, read } = await team(t, { ...PROJECT, "tests/old.test": "false" }, play);
  const result = await route([writer("echo two >> code.txt")]);
  assert.deepEqual([kinds(result), result.details.run.status], [["failing-before"], "failed"]);
  assert.match(heard.at(-1), /also fails in a copy of the project as it was before your step/);
  assert.equal(read("code.txt"), "one\ntwo\n");
});

test("what a step has broken in a way that cannot be taken out is not said to have failed before", async (t) => {
  const files = { ...PROJECT, "gen.js": 'require("fs").writeFileSync("code.txt", "broken")' };
  const { route } = await team(t, files, play);
  const result = await route([writer("echo a > a.txt; node gen.js")]);
  assert.deepEqual([kinds(result), result.details.run.status], [[], "failed"]);
});

test("a copy that fails a check only for its lack of build output does not excuse the step", async (t) => {
  const built = { ".gitignore": "dist\n", "dist/lib.txt": "built\n", "package.json": {} };
  const loud = 'test -f dist/lib.txt || { echo "no library"; exit 1; }; grep -q one code.txt || { echo bad; exit 1; }';
  for (const [tests, command, expected] of [
    [{ "tests/a.test": loud }, "echo two > code.txt", []],
    [{ "tests/a.test": "test -f dist/lib.txt && grep -q one code.txt" }, "echo two > code.txt", []],
    [{ "tests/old.test": 'echo "old fails in $PWD after $$ ms"; false' }, "echo two >> code.txt", ["failing-before"]],
    [{ "tests/old.test": "cat code.txt; false" }, "echo two >> code.txt", ["failing-before"]],
  ]) {
    const { route } = await team(t, { ...PROJECT, ...built, ...tests }, play);
    const result = await route([writer(command)]);
    assert.deepEqual([kinds(result), result.details.run.status], [expected, "failed"], JSON.stringify(tests));
  }
});

test("checks are not said to pass without a fix that is still in the copy", async (t) => {
  const files = { ...PROJECT, ".gitignore": "lib\n", "lib/code.txt": "one\n" };
  const { route } = await team(t, files, play);
  const command = "echo two >> code.txt; cp code.txt lib/code.txt; echo 'grep -q two lib/code.txt' > tests/b.test";
  const result = await route([writer(command)]);
  assert.deepEqual([kinds(result), result.details.run.status], [[], "complete"]);
});

test("no trial runs where it could tell nothing, and the setting names other tests", async (t) => {
  const files = { "code.txt": "one\n", "proofs/a.sh": "grep -q one code.txt" };
  const { ports, open, route } = await team(t, files, play, { tests: { files: ["proofs/"] } });
  const ran = [];
  const counting = await open({
    ...ports,
    "tools.run": (...request) => ran.push(request) && ports["tools.run"](...request),
  });
  const steps = [writer("echo two >> code.txt", ["sh proofs/a.sh"])];
  await counting.tool("chalin_route", { task: "t", topology: "single", steps });
  await counting.close();
  assert.equal(ran.length, 2);
  const result = await route([
    writer("echo three > code.txt; echo 'grep -q three code.txt' > proofs/a.sh", ["sh proofs/a.sh"]),
  ]);
  assert.deepEqual(kinds(result), ["needs-edited-tests"]);
});

test("the approval proposes the project's tests, and without them the result says that nothing checked the work", async (t) => {
  const files = { "package.json": { scripts: { test: "node --test", "test:watch": "node --test --watch" } } };
  const { ports, open } = await team(t, files, play, { safety: {} });
  for (const [answer, checks] of [
    ["Approve once", [["npm run test", "passed"]]],
    ["Run without", []],
  ]) {
    let question = "";
    const asking = await open(ports, (all) => ({
      ...all,
      "session.facts": async (...request) => ({ ...(await all["session.facts"](...request)), hasUi: true }),
      "ui.ask": ({ text, choices }) => {
        question = text;
        return choices.findIndex((choice) => choice.startsWith(answer));
      },
    }));
    const { text, details } = await asking.tool("chalin_route", {
      task: "t",
      topology: "single",
      steps: [writer("echo >> a.js", [])],
    });
    await asking.close();
    assert.match(question, /Proposed checks.*\n- npm run test \(step-1\)/);
    assert.deepEqual(
      details.run.steps[0].checks.map((it) => [it.command, it.status]),
      checks,
    );
    assert.equal(/Nothing has checked the work of step-1/.test(text), checks.length === 0);
  }
});

test("tests whose program is not installed are not proposed", async (t) => {
  const { ports, open } = await team(t, { "package.json": { scripts: { test: "node --test" } } }, play, { safety: {} });
  let question = "";
  const asking = await open(ports, (all) => ({
    ...all,
    "session.facts": async (...request) => ({ ...(await all["session.facts"](...request)), hasUi: true }),
    "session.variables": async (...request) => ({ ...(await all["session.variables"](...request)), PATH: "/none" }),
    "ui.ask": ({ text, choices }) => {
      question = text;
      return choices.indexOf("Decline");
    },
  }));
  await asking.tool("chalin_route", { task: "t", topology: "single", steps: [writer("echo >> a.js", [])] });
  await asking.close();
  assert.match(question, /worker/);
  assert.doesNotMatch(question, /Proposed checks/);
});
