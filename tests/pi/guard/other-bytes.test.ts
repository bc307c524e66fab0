// Pi's own edit and write tools, on files whose other bytes they could change.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { APPROVED, route, scene, step } from "../harness/scene.ts";

const edit = (oldText, newText) => ["edit", { edits: [{ oldText, newText }] }];
const LATIN = Buffer.from("café\nport=1\n", "latin1");
const [NOT_UTF8, LOOSE] = [/Refused: this file is not UTF-8/, /Refused: an oldText matches only loosely/];
/** The file, the call, and the refusal or what the file then holds. */
const CASES = [
  [LATIN, edit("port=1", "port=2"), NOT_UTF8],
  [LATIN, ["edit", { oldText: "port=1", newText: "port=2" }], NOT_UTF8],
  [LATIN, ["write", { content: "caf\ufffd\nport=2\n" }], NOT_UTF8],
  [Buffer.from("\ufeffport=1\n", "utf16le"), edit("1", "2"), NOT_UTF8],
  [LATIN, edit("caf\ufffd", "tea"), "tea\nport=1\n"],
  [LATIN, ["write", { content: "new\n" }], "new\n"],
  ["a\ufffd\n", ["write", { content: "b\ufffd\n" }], "b\ufffd\n"],
  ["\ufeffa\r\nb\nc “x”  \r\nd\r", edit("b", "B"), "\ufeffa\r\nB\nc “x”  \r\nd\r"],
  ["say(“hi”) # 5 m²\n", edit('say("hi")', "quit()"), LOOSE],
  ["break  \nport=1\n", edit("break\nport=1", "break\nport=2"), LOOSE],
  ["a=1\nit’s\nb=1\n", edit("a=1\nit's\nb=1", "a=2\nit's\nb=2"), LOOSE],
  ["m²\nsay(“hi”)\n", edit('say("hi")', "quit()"), "m²\nquit()\n"],
];

test("an edit or write is refused only where it would change other bytes", async (t) => {
  const calls = CASES.map(([, [name, given]], at) => [name, { path: `${at}.txt`, ...given }]);
  const { sandbox, pi, requests } = await scene(t, { work: [{ calls }] });
  const file = (at) => join(sandbox.project, `${at}.txt`);
  for (const [at, [before]] of CASES.entries()) writeFileSync(file(at), before);
  sandbox.commitAll();
  await pi({ args: APPROVED }).route(route("single", step("worker", "work")));
  const results = requests("work")[1].messages.filter((message) => message.role === "tool");
  for (const [at, [before, , outcome]] of CASES.entries()) {
    const [said, isRefused] = [JSON.stringify(results[at]), outcome instanceof RegExp];
    assert.deepEqual(readFileSync(file(at)), Buffer.from(isRefused ? before : outcome), `${at}: ${said}`);
    if (isRefused) assert.match(said, outcome);
  }
});
