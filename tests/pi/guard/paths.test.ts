// Names that one Pi or another has read in its own way. Each must mean just what it says.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { APPROVED, route, scene, step, write } from "../harness/scene.ts";

const NAMES = ["@types/global.d.ts", "no\u00a0break.txt", "会議\u3000メモ.md"];
const edit = (path) => ({ calls: [["edit", { path, edits: [{ oldText: "old", newText: "new" }] }]] });
const changing = NAMES.flatMap((path) => [write(path, "old\n"), edit(path)]);

for (const [where, others] of [
  ["the user's tree", []],
  ["a worktree", [step("worker", "beside")]],
]) {
  test(`a writer in ${where} changes the files that it names, and undo finds them`, async (t) => {
    const { sandbox, pi, read } = await scene(t, { work: changing });
    sandbox.commitAll();
    const session = pi({ args: APPROVED, answer: (_title, options) => options.find((it) => it.startsWith("Undo")) });
    const { details } = await session.route(route("parallel", step("worker", "work"), ...others));
    assert.deepEqual(NAMES.map(read), ["new\n", "new\n", "new\n"]);
    assert.deepEqual(
      details.run.changedFiles.map(({ path }) => path),
      NAMES,
    );
    await session.prompt("/chalin undo");
    assert.equal(sandbox.git("status", "--porcelain"), "");
  });
}

test("a link whose name starts with @ leads no write out of the project", async (t) => {
  const { sandbox, pi, requests } = await scene(t, { work: [write("@shared/x", "x")] });
  sandbox.commitAll();
  const outside = join(sandbox.root, "outside");
  mkdirSync(outside);
  symlinkSync(outside, join(sandbox.project, "@shared"));
  await pi({ args: APPROVED }).route(route("single", step("worker", "work")));
  assert.match(requests("work")[1].last, /^Refused: .* is outside the project/);
  assert.deepEqual([readdirSync(outside), existsSync(join(sandbox.project, "shared"))], [[], false]);
});

test("a name that is not there reaches no file of a similar spelling", async (t) => {
  const { sandbox, pi, read, requests } = await scene(t, { work: [edit("it's.txt")] });
  sandbox.write({ "it\u2019s.txt": "old\n" });
  await pi({ args: APPROVED }).route(route("single", step("worker", "work")));
  assert.match(requests("work")[1].last, /^There is no /);
  assert.equal(read("it\u2019s.txt"), "old\n");
});

test("a project whose own folder has such a space is worked on in place", async (t) => {
  const { sandbox, pi, read, requests } = await scene(t, { work: [edit("a.txt"), { calls: [["ls", {}]] }] });
  sandbox.write({ "my\u3000app/a.txt": "old\n" });
  const session = pi({ args: APPROVED, cwd: join(sandbox.project, "my\u3000app") });
  await session.route(route("single", step("worker", "work")));
  assert.equal(read("my\u3000app/a.txt"), "new\n");
  assert.match(requests("work")[2].last, /^a\.txt$/m);
});
