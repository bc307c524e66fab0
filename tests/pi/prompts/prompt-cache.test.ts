// What modes and profiles do to the prefix that a provider caches, and what the model is told meanwhile.
import assert from "node:assert/strict";
import { test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import { textOf } from "../../../scripts/harness/model-server.ts";
import { CHECKOUT } from "../../../scripts/harness/sandbox.ts";
import { scene } from "../harness/scene.ts";

const NEIGHBOUR = ["--extension", `${import.meta.dirname}/../fixtures/changing-section.mjs`];
const AGENT = "../home/.pi/agent";

const systemTexts = ({ body }) => body.messages.filter((it) => ["system", "developer"].includes(it.role)).map(textOf);
const continues = (earlier, later) =>
  isDeepStrictEqual(
    [later.body.tools, later.body.messages.slice(0, earlier.body.messages.length)],
    [earlier.body.tools, earlier.body.messages],
  );

/** Whether the last thing that a request says about a section is its text, not its removal. */
function isInForce(request, section) {
  const said = systemTexts(request).join("\n");
  return said.lastIndexOf(`<${section}>`) > said.lastIndexOf(`Removed system prompt section "${section}"`);
}

async function staged(t, takesPatches) {
  const it = await scene(t);
  const models = JSON.parse(it.read(`${AGENT}/models.json`));
  for (const model of models.providers.scripted.models) model.compat = { supportsMidConvoSystemMessages: takesPatches };
  it.sandbox.write({
    [`${AGENT}/models.json`]: models,
    [`${AGENT}/modes/base.json`]: { systemPrompt: "REPLACED BASE" },
    [`${AGENT}/modes/final.json`]: { promptStrategy: "replace_final", systemPrompt: "REPLACED WHOLE" },
    [`${AGENT}/modes/more.json`]: { promptStrategy: "append", systemPrompt: "MORE" },
    [`${AGENT}/agents/guide.md`]: "---\ndescription: Guides\n---\nGUIDE",
  });
  let count = 0;
  return {
    ...it,
    /** The request of a new prompt that follows these commands. */
    async sent(pi, ...commands) {
      for (const prompt of [...commands, `Number ${++count}`]) await pi.prompt(prompt);
      return it.requests().at(-1);
    },
  };
}

for (const takesPatches of [true, false]) {
  const model = takesPatches ? "a model that takes patches" : "a model with one system message";

  test(`on ${model}, an appended mode and a profile keep the prefix as Pi alone does`, async (t) => {
    const { pi: start, sent } = await staged(t, takesPatches);
    const alone = start({ extension: "", args: NEIGHBOUR });
    assert.equal(continues(await sent(alone), await sent(alone)), takesPatches);

    const pi = start({ args: NEIGHBOUR });
    let previous = await sent(pi);
    for (const [commands, mode, profile] of [
      [["/mode more"], true, false],
      [[], true, false],
      [["/agent guide"], true, true],
      [["/mode off"], false, true],
      [["/agent reset"], false, false],
      [[], false, false],
    ]) {
      const request = await sent(pi, ...commands);
      assert.deepEqual(
        [continues(previous, request), isInForce(request, "mode"), isInForce(request, "profile")],
        [takesPatches, mode, profile],
        String(commands),
      );
      previous = request;
    }
  });

  test(`on ${model}, a replaced base leaves no trace after its mode, a resume or a move in the tree`, async (t) => {
    const { pi: start, sent } = await staged(t, takesPatches);
    // The neighbour comes after Chalin, where a prompt that is forced early would lose its section.
    const options = { extension: "", args: ["--extension", CHECKOUT, ...NEIGHBOUR] };
    const plain = start(options);
    const piBase = (await sent(plain)).system.split("<cwd>")[0];
    await plain.close();
    const assertReplaced = (request) => {
      assert.equal(systemTexts(request).length, 1);
      assert.match(request.system, /^REPLACED BASE.*<chalin>/s);
      assert.ok(request.system.includes(`LATEST PROMPT: ${request.last}`) && !request.system.includes("<rules>"));
    };
    const assertRestored = (request) => {
      assert.ok(request.system.startsWith(piBase) && isInForce(request, "chalin"));
      assert.doesNotMatch(JSON.stringify(request.body), /REPLACED/);
    };

    const first = start({ ...options, env: { PI_MODE: "base" } });
    assertReplaced(await sent(first));
    const off = await sent(first, "/mode off");
    assertRestored(off);
    assertReplaced(await sent(first, "/mode base"));
    assert.deepEqual(systemTexts(await sent(first, "/mode final")), ["REPLACED WHOLE"]);
    const offAgain = await sent(first, "/mode off");
    const next = await sent(first);
    await first.close();

    const second = start({ ...options, args: ["--continue", ...options.args] });
    const resumed = await sent(second);
    const prompts = (await second.send({ type: "get_fork_messages" })).data.messages.map((it) => it.entryId);
    const moved = await sent(second, `/go ${prompts[5]}`);
    for (const [earlier, later] of [
      [off, offAgain],
      [offAgain, next],
      [next, resumed],
      [offAgain, moved],
    ]) {
      assertRestored(later);
      assert.equal(continues(earlier, later), takesPatches, later.last);
    }
    assertReplaced(await sent(second, `/go ${prompts[2]}`));
  });
}
