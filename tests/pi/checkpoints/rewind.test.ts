// Going back to before a prompt, and moving in Pi's tree, in real Pi.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Terminal } from "../../../scripts/harness/terminal.ts";
import { bash, edit, prompted, write } from "../harness/prompts.ts";
import { never, route } from "../harness/scene.ts";

const bringAlong = (_title, choices) => choices.find((choice) => choice.startsWith("Bring"));

async function threePrompts(t) {
  const steps = { routed: [{ calls: [edit("a.txt", "one", "two")] }], typed: [{ calls: [write("t.txt", "t")] }] };
  const world = await prompted(t, { "a.txt": "zero\n" }, { steps });
  const pi = world.start();
  await pi.ask("First", edit("a.txt", "zero", "one"));
  await pi.ask("Second", ["chalin_route", route("single", { agent: "worker", task: "routed" })]);
  await pi.ask("A question");
  await pi.ask("Third", bash("echo b > b.txt; sed -i s/two/three/ a.txt"));
  return { ...world, pi, tree: () => ["a.txt", "b.txt"].map(world.read) };
}

test("a rewind takes back the files and the conversation, and the prompt returns to the editor", async (t) => {
  const { pi, tree, lastRequest } = await threePrompts(t);
  assert.match(await pi.type("/chalin rewind 4"), /Only 3 prompts.*1\. Third \(a.txt, b.txt\).*2\. Second.*3\. First/s);
  assert.match(await pi.type("/chalin rewind 2"), /The files and the conversation are back to before "Second"/);
  assert.deepEqual([tree(), pi.asked], [["one\n", undefined], []]);
  assert.equal(pi.records.findLast((record) => record.method === "set_editor_text").text, "Second");
  assert.match(await pi.type("/chalin diff chalin-"), /It has been undone/);
  await pi.ask("Instead");
  assert.match(lastRequest(), /First/);
  assert.doesNotMatch(lastRequest(), /Second|Third/);
  await pi.type("/chalin undo");
  assert.deepEqual(tree(), ["three\n", "b\n"]);
});

test("the files alone go back and the agent is told, or the conversation alone, after a restart and a compaction", async (t) => {
  const { pi: first, start, sandbox, tree, lastRequest } = await threePrompts(t);
  await first.close();
  sandbox.configurePi({ compaction: { keepRecentTokens: 1 } });
  const pi = start({ args: ["--continue"] });
  await pi.send({ type: "compact" });
  await pi.type("/chalin rewind 3 --files");
  assert.deepEqual(tree(), ["zero\n", undefined]);
  await pi.ask("Go on", write("a.txt", "other\n"));
  assert.match(lastRequest(), /as they were before \\"First\\". The conversation has not gone back/);
  await pi.type("/chalin rewind 2 --files");
  assert.deepEqual(tree(), ["two\n", undefined]);
  await pi.type("/chalin rewind 4 --conversation");
  assert.deepEqual([tree(), pi.asked], [["two\n", undefined], []]);
  await pi.ask("Anew");
  assert.doesNotMatch(lastRequest(), /First/);
});

test("an overlap leaves the files and the conversation, and a run that the user has started counts as a prompt", async (t) => {
  const { pi, sandbox, tree, read, lastRequest } = await threePrompts(t);
  await pi.type("/chalin run worker typed");
  await pi.type("/chalin rewind 1");
  assert.deepEqual([read("t.txt"), tree()], [undefined, ["three\n", "b\n"]]);
  sandbox.write({ "a.txt": "the user's\n" });
  assert.match(await pi.type("/chalin rewind 1"), /Nothing was changed.*a.txt/s);
  await pi.ask("Still here");
  assert.deepEqual([tree(), /Third/.test(lastRequest())], [["the user's\n", "b\n"], true]);
});

test("moving in the tree offers to bring the files along, backwards, across and forwards, and never does so unasked", async (t) => {
  const { pi, tree } = await threePrompts(t);
  await pi.type("/go Done: A question");
  assert.match(pi.asked.pop(), /The files were different.*a.txt, b.txt/s);
  assert.deepEqual(tree(), ["three\n", "b\n"]);
  pi.user.answer = bringAlong;
  await pi.type("/go Done: First");
  assert.deepEqual(tree(), ["one\n", undefined]);
  await pi.ask("Other", write("b.txt", "other"));
  await pi.type("/go Done: Third");
  assert.deepEqual(tree(), ["three\n", "b\n"]);
  await pi.type("/go Done: Other");
  assert.deepEqual(tree(), ["one\n", "other"]);
  await pi.type("/go Done: Second");
  const questions = pi.asked.length;
  await pi.type("/go Done: A question");
  assert.deepEqual([tree(), pi.asked.length], [["two\n", undefined], questions]);
});

test("the primary agent is told when the user moves to changes that are no longer in the files", async (t) => {
  const { pi, lastRequest } = await threePrompts(t);
  await pi.type("/chalin rewind 1 --files");
  await pi.type("/go Done: Third");
  await pi.ask("Go on");
  assert.match(lastRequest(), /shows as done.*no longer in: a.txt, b.txt/);
  await pi.type("/chalin rewind 2 --files");
  const { data } = await pi.send({ type: "get_fork_messages" });
  await pi.send({ type: "fork", entryId: data.messages.find((it) => it.text === "Third").entryId });
  await pi.ask("Go on");
  assert.match(lastRequest(), /shows as done.*no longer in: a.txt\./);
});

test("a fork offers the same, and keeps the checkpoints before it", async (t) => {
  const { pi, tree } = await threePrompts(t);
  pi.user.answer = bringAlong;
  const { data } = await pi.send({ type: "get_fork_messages" });
  await pi.send({ type: "fork", entryId: data.messages.find((it) => it.text === "Third").entryId });
  assert.deepEqual(tree(), ["two\n", undefined]);
  await pi.type("/chalin rewind 2");
  assert.deepEqual(tree(), ["zero\n", undefined]);
  await pi.type("/chalin undo");
  await pi.send({ type: "clone" });
  assert.deepEqual([tree(), pi.asked.length], [["two\n", undefined], 1]);
});

test("nothing goes back past a run that is still at work", async (t) => {
  const { start, read } = await prompted(t, { "a.txt": "zero\n" }, { steps: { slow: () => never } });
  const pi = start();
  const background = { ...route("single", { agent: "worker", task: "slow" }), background: true };
  await pi.ask("Both", edit("a.txt", "zero", "one"), ["chalin_route", background]);
  assert.match(await pi.type("/chalin rewind 1"), /Nothing was changed.*is still running/s);
  assert.equal(read("a.txt"), "one\n");
});

test("in the terminal, the panel shows each prompt's diff and rewinds by keys, and /tree asks", async (t) => {
  const { sandbox, script, read } = await prompted(t, { "a.txt": "zero\n" });
  const terminal = await Terminal.start(sandbox, { columns: 120, rows: 34 });
  try {
    for (const [prompt, from, to] of [
      ["Say one", "zero", "one"],
      ["Say two", "one", "two"],
    ]) {
      script(prompt, edit("a.txt", from, to));
      terminal.submit(prompt);
      await terminal.waitFor(`Done: ${prompt}`);
    }
    terminal.submit("/chalin rewind");
    await terminal.waitFor(/Rewind.*1 .*Say two.*a\.txt.*\+two/s);
    terminal.press("Enter");
    await terminal.waitFor("→ Files and conversation");
    terminal.press("Enter");
    await terminal.waitFor(/are back to before "Say two".*─\n *Say two/s);
    assert.equal(read("a.txt"), "one\n");

    terminal.press("C-c");
    terminal.submit("/tree");
    await terminal.waitFor("Session Tree");
    terminal.type("Done: Say two");
    await terminal.waitFor((screen) => !screen.split("Session Tree")[1].includes("user: Say one"));
    terminal.press("Enter");
    await terminal.waitFor("No summary");
    terminal.press("Enter");
    await terminal.waitFor(/Bring them along.*→ Leave the files/s);
    terminal.press("Down", "Enter");
    await terminal.waitFor("The files are as they were at that point");
    assert.equal(read("a.txt"), "two\n");
  } finally {
    await terminal.close();
  }
});
