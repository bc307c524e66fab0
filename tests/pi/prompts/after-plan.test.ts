import assert from "node:assert/strict";
import { test } from "node:test";
import { scene, until } from "../harness/scene.ts";

for (const [choice, sent] of [
  ["Carry it out", /Carry it out yourself/],
  ["Carry it out as a route", /with chalin_route/],
]) {
  test(`after a plan, "${choice}" leaves the mode and goes on`, async (t) => {
    const { pi: start, requests } = await scene(t);
    const answers = ["Keep planning", choice];
    const pi = start({ answer: () => answers.shift() });
    await pi.prompt("Hello");
    await pi.prompt("/mode plan");
    await pi.prompt("Plan a rename");
    await until(t, () => answers.length === 1);
    await pi.prompt("Plan it smaller");
    await until(t, () => requests().length === 4);
    const wantsPlan = requests().map((request) => /wants a plan before/.test(request.system));
    assert.deepEqual(wantsPlan, [false, true, true, false]);
    assert.match(requests().at(-1).last, sent);
    assert.equal(pi.records.filter((record) => record.method === "select").length, 2);
  });
}
