// Inputs whose cost once grew with the square of their size. Each is checked by its outcome, not its time.
import assert from "node:assert/strict";
import { test } from "node:test";
import { Machine } from "./machine.ts";
import { FILES, PATHS, single } from "./samples.ts";

test("an old run file with thousands of steps is refused before they are linked", () => {
  const stage = { tasks: Array(40_000).fill(0) };
  const run = { route: { kind: "multi-agent-dag", plan: { stages: [stage, stage] } }, steps: Array(80_000).fill(0) };
  const machine = new Machine({ files: { [PATHS.oldRun]: JSON.stringify(run) }, sayings: { lacks: "panels" } });
  assert.match(machine.command("chalin activity"), /not a run file/);
});

test("a command that goes a thousand folders deep is too large to judge", () => {
  const machine = new Machine({ files: FILES, sayings: { command: `${"cd a && ".repeat(1000)}ls` } });
  assert.match(machine.tool("chalin_route", single("worker")), /Refused: `bash cd a/);
});

test("a page cannot have its long base joined to links without end", () => {
  const page = `<base href="/${"a".repeat(4000)}/">${"<a href=b>".repeat(3000)}<a href=b>The end`;
  const machine = new Machine({ files: FILES, sayings: { page } });
  assert.match(machine.tool("chalin_web_search", { url: "https://a.example/" }), /^The end$/m);
});
