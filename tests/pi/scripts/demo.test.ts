// What the demo says when the user declines. `package/from-sources.test.ts` plays it with every answer a yes.
import assert from "node:assert/strict";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { playDemo } from "../../../scripts/demo/story.ts";

async function answering(...answers: boolean[]): Promise<string> {
  const lines: string[] = [];
  const wentWell = await playDemo({ print: (text) => lines.push(text), confirm: async () => answers.shift() ?? false });
  const output = stripVTControlCharacters(lines.join("\n"));
  assert.ok(wentWell, output);
  return output;
}

test("with the route declined, the demo claims no work", async () => {
  const output = await answering(false);
  assert.match(output, /The route was not started.*declined, the tests fail.*No file has changed/s);
  assert.doesNotMatch(output, /^(worker|reviewer):|Route complete|rewind/m);
});

test("with the rewind declined, the demo shows the broken code", async () => {
  const output = await answering(true, false);
  assert.match(output, /\n\+ {2}return sorted\[middle\];.*At the end, the tests fail/s);
  assert.doesNotMatch(output, /are back to before/);
});
