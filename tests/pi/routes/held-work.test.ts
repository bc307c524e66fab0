// Attempts, fix rounds and held work in worktrees, on real git.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { diesAt, team } from "../harness/team.ts";
import { contents } from "../harness/trees.ts";

const LINES = "1\n2\n3\n4\n5\n6\n7\n";
const statuses = ({ details }) => details.run.steps.map((it) => it.status);
const worker = (id, command, more = {}) => ({ id, agent: "worker", task: `$ ${command}`, ...more });
const REVIEW = { id: "check", agent: "reviewer", task: "review" };

/** The reviewer looks at the file itself, and wants `fixed` in it. The picker wants the attempt that wrote 3. */
function play({ told, task, attempt, isFirst }) {
  if (task === "review") return "$ grep -q fixed text && echo 'Verdict: approve' || echo 'Verdict: changes'";
  if (told.includes("# Candidate")) return `It is best.\nPick: ${told.match(/# Candidate (.)[^#]*\+by 3/)[1]}`;
  if (told.includes("# Findings of")) return task.includes("first") ? "$ sed -i s/^4/fixed/ text" : "Not mine.";
  return isFirst ? task.replaceAll("NUMBER", `${attempt}`) : "Done.";
}

const HELD = [
  worker("a", "sed -i s/^1/first/ text && echo a > a.txt"),
  worker("b", "cp a.txt b.txt", { verify: ["test -f b.txt"] }),
  REVIEW,
];
const ATTEMPTS = [
  worker("fix", "echo by NUMBER > who; sed -i s/^1/first/ text", { attempts: 3, verify: ["! grep -q 1 who"] }),
  REVIEW,
];

test("steps of a held run build on each other and are reviewed, and the tree stays as it was until it is applied", async (t) => {
  const { sandbox, route, command, read, heard, worktrees } = await team(t, { text: LINES }, play);
  sandbox.write({ "mine.txt": "the user's\n" });
  const before = contents(sandbox.project);
  const result = await route(HELD, { hold: true });
  assert.deepEqual([result.details.run.status, result.details.run.steps[2].verdict], ["held", "approve"], result.text);
  assert.deepEqual([contents(sandbox.project), worktrees()], [before, 0]);
  assert.ok(heard.some((told) => /\+\+\+ b\/b.txt/.test(told)) && !heard.join().includes("mine.txt"));

  sandbox.write({ text: LINES.replace("7", "mine") });
  await command("apply text");
  assert.deepEqual([read("text"), read("a.txt")], ["first\n2\n3\nfixed\n5\n6\nmine\n", undefined]);
  assert.match(await command("clean 0"), /it holds changes/);
  await command("apply b");
  assert.deepEqual([read("a.txt"), read("b.txt")], [undefined, "a\n"]);
  await command("apply --drop");
  await command("undo");
  assert.deepEqual([read("text"), read("b.txt")], [LINES.replace("7", "mine"), undefined]);
});

test("held work that clashes with the user's changes nothing, and stays held", async (t) => {
  const { sandbox, route, command, read } = await team(t, { text: LINES }, play);
  await route([HELD[0]], { hold: true });
  sandbox.write({ text: LINES.replace("1", "mine") });
  assert.match(await command("apply"), /was not applied, and nothing was changed.*clashes with the tree in text/s);
  assert.equal(read("a.txt"), undefined);
  assert.match(await command("activity"), /: held, /);
});

test("checks weed attempts out, the winner is fixed in its own conversation, and another is swapped in", async (t) => {
  const { route, command, read, heard, worktrees } = await team(t, { text: LINES }, play);
  const result = await route(ATTEMPTS);
  assert.deepEqual(statuses(result), ["failed", "not-chosen", "complete", "complete", "complete"], result.text);
  assert.equal(result.details.run.status, "complete");
  assert.deepEqual([read("who"), read("text"), worktrees()], ["by 3\n", "first\n2\n3\nfixed\n5\n6\n7\n", 0]);
  assert.equal(heard.find((told) => told.includes("# Candidate")).match(/# Candidate/g).length, 2);
  assert.match(await command("diff"), /Not chosen, from fix#2 \(worker\).*\+by 2/s);

  await command("apply 2");
  assert.deepEqual([read("who"), read("text")], ["by 2\n", LINES.replace("1", "first")]);
  await command("undo");
  assert.deepEqual([read("who"), read("text")], [undefined, LINES]);
});

test("of attempts that pass, the one without doubts wins with no model asked, and held ones are the user's to pick", async (t) => {
  const files = { code: "old\n", "tests/t.sh": "grep -q old code" };
  const commands = ["$ echo new > code; echo 'grep -q new code' > tests/t.sh", "$ echo new >> code"];
  const { route, command, read, heard } = await team(t, files, ({ attempt }) => commands[attempt - 1]);
  const result = await route([{ agent: "worker", task: "t", attempts: 2, verify: ["sh tests/t.sh"] }], { hold: true });
  assert.deepEqual([statuses(result), heard.length], [["not-chosen", "complete", "complete"], 2], result.text);
  assert.equal(read("code"), "old\n");
  assert.match(await command("apply 1"), /A doubt: it changed or deleted existing tests/);
  assert.equal(read("code"), "new\n");
  assert.match(await command("activity"), /: complete, /);
});

test("a reviewer is told of files that a generator has changed", async (t) => {
  const files = { text: LINES, "gen.js": 'require("fs").writeFileSync("text", "fixed")' };
  const { route, heard } = await team(t, files, play);
  await route([worker("a", "echo a > a.txt; node gen.js"), REVIEW]);
  assert.match(heard.at(-1), /They are in no diff here, so read them: text\./);
});

test("a held step has the packages that the step before it installed, and the user has not", async (t) => {
  const files = { ".gitignore": "node_modules\n", "node_modules/old/index.js": "" };
  const { route, read } = await team(t, files, play);
  const install = worker("a", 'mkdir node_modules/new && echo "$PWD/src" > node_modules/new/path && echo a > a.txt');
  const use = worker("b", "echo b > b.txt", { verify: ['test "$(cat node_modules/new/path)" = "$PWD/src"'] });
  const result = await route([install, use], { hold: true });
  assert.deepEqual([result.details.run.status, read("node_modules/new/path")], ["held", undefined], result.text);
});

test("a run that is killed around its choice, its merges or its rounds ends as the whole one does", async (t) => {
  const all = process.env.CHALIN_FAILURES === "all";
  const types = all ? /"event"/ : /"type":"(chosen|fixRound)"/;
  for (const [steps, hold] of [
    [ATTEMPTS, false],
    [HELD, true],
  ]) {
    for (let fatal = 1, hasDied = true; hasDied; fatal++) {
      const project = await team(t, { text: LINES }, play);
      let [count, follows] = [0, false];
      // It dies before each such record, and before the one that follows it.
      const isFatal = (text) => {
        const counts = follows || types.test(text);
        follows = types.test(text);
        return counts && ++count === fatal;
      };
      hasDied = await diesAt(isFatal, project, { task: "t", topology: "chain", steps, hold });
      const resumed = await project.resume();
      if (hold) {
        assert.equal(project.read("text"), LINES);
        await project.command("apply");
      }
      assert.equal(project.read("text"), "first\n2\n3\nfixed\n5\n6\n7\n", `${fatal}: ${resumed.text}`);
      assert.deepEqual(
        [project.read(hold ? "b.txt" : "who"), project.worktrees()],
        [hold ? "a\n" : "by 3\n", 0],
        `${fatal}: ${resumed.text}`,
      );
    }
  }
});

test("a line that a fix round writes again is counted once, and its reviewer knows the writer's task", async (t) => {
  const { route, heard } = await team(t, { text: LINES }, play);
  const { details } = await route([worker("fix", "sed -i s/^4/4first/ text"), REVIEW]);
  const counts = [details.run, details.run.steps[0]].map(({ changedFiles: [file] }) => [file.added, file.removed]);
  assert.deepEqual([details.run.steps[1].fixRounds, ...counts], [1, [1, 1], [1, 1]]);
  assert.match(heard[1], /# What fix \(worker\) was asked to do\n\n\$ sed/);
});

test("an export has every attempt's diff and nothing of .env, and git sees no change", async (t) => {
  const { sandbox, route, command, read } = await team(t, { text: LINES }, play);
  sandbox.write({ ".env": "DB_PASS=plain-horse-battery\n" });
  const [fix] = ATTEMPTS;
  await route([{ ...fix, task: `${fix.task}; echo plain-horse-battery ${sandbox.home}/notes > leak` }, REVIEW]);
  const status = () => execFileSync("git", ["status", "--porcelain", "-uall"], { cwd: sandbox.project }).toString();
  const before = status();
  const html = read((await command("export")).match(/Exported to (\S+)/)[1]);
  assert.equal(status(), before);
  assert.match(html, /fix round 1.*>\+fixed<.*>\+by 3<.*Not chosen, from fix#2.*>\+by 2</s);
  assert.equal(html.match(/>\+([^<]*notes)</)[1], "[secret withheld] ~/notes");
  assert.ok(!html.includes("horse") && !html.includes(sandbox.home));
});
