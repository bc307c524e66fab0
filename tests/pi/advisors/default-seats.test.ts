// The advisors' default seats on Pi's own catalog. No model is called.
import assert from "node:assert/strict";
import { test } from "node:test";
import { scene } from "../harness/scene.ts";

const PROVIDERS = ["anthropic", "openai", "openai-codex", "google", "openrouter", "github-copilot", "amazon-bedrock"];
const ODD = /preview|-exp|-pro$|-fast$|cyber|healthcare|image|audio|banana|robotics|research|-chat|:[a-z]/;

const keyOf = (model) => `${model.provider}/${model.id}`;
/** All that comes before a model's name: the provider, and a region or a maker. */
const originOf = (model) => keyOf(model).match(/^.*(claude|gpt|gemini)/)?.[0];
const versionOf = (model) => Number(model.id.match(/-(\d(?:[.-]\d(?!\d))?)/)?.[1].replace("-", "."));

/** Pi, for a user who has credentials for all those providers at once. */
async function withCatalog(t) {
  const { pi: start, sandbox, read } = await scene(t);
  const file = "../home/.pi/agent/models.json";
  const { scripted } = JSON.parse(read(file)).providers;
  const { baseUrl } = scripted;
  const local = { ...scripted, models: [{ id: "qwen3:8b" }, { id: "qwen4:8b" }] };
  const builtIn = Object.fromEntries(PROVIDERS.map((provider) => [provider, { baseUrl, apiKey: "none" }]));
  sandbox.write({ [file]: { providers: { scripted, local, ...builtIn } } });
  const pi = start();
  const { models } = (await pi.send({ type: "get_available_models" })).data;
  const byKey = new Map(models.map((model) => [keyOf(model), model]));
  return {
    models,
    async seatsFor(primary) {
      await pi.send({ type: "set_model", provider: primary.provider, modelId: primary.id });
      await pi.prompt("/consult status");
      const status = pi.notices().at(-1);
      const seat = (name) => {
        const [, key, level = "off"] = status.match(
          new RegExp(`${name}(?: \\(\\w+\\))?: (\\S+?)(?::(minimal|low|medium|high|xhigh|max))?$`, "m"),
        );
        return { ...byKey.get(key), level };
      };
      const names = ["solo", "gut-check", "architect", "critic", "simplifier", "synthesizer"];
      return Object.fromEntries(names.map((name) => [name, seat(name)]));
    },
  };
}

test("a default seat is never older, much dearer or odder than the primary model, nor anywhere else", async (t) => {
  const { models, seatsFor } = await withCatalog(t);
  for (const provider of PROVIDERS) {
    const usual = models.filter((it) => it.provider === provider && originOf(it) && versionOf(it) && !ODD.test(it.id));
    const byAge = usual.toSorted((a, b) => versionOf(a) - versionOf(b));
    const oldToNew = [0, 0.25, 0.5, 0.75, 1].map((share) => byAge[Math.round(share * (byAge.length - 1))]);
    let cheaperGutChecks = 0;
    for (const primary of oldToNew) {
      const seats = await seatsFor(primary);
      for (const [name, seat] of Object.entries(seats)) {
        const story = `${name} is ${keyOf(seat)} for ${keyOf(primary)}`;
        assert.equal(originOf(seat), originOf(primary), story);
        assert.ok(versionOf(seat) >= versionOf(primary), story);
        assert.ok(seat.cost.input <= primary.cost.input * (name === "architect" ? 2 : 1), story);
        assert.doesNotMatch(seat.id, ODD, story);
        assert.notEqual(seat.thinkingLevelMap?.[seat.level], null, story);
      }
      if (seats["gut-check"].cost.input < primary.cost.input) cheaperGutChecks++;
    }
    assert.ok(cheaperGutChecks > 0, provider);
  }
});

test("a model whose age or price is unknown takes every seat itself", async (t) => {
  const { models, seatsFor } = await withCatalog(t);
  const alias = models.find((it) => it.provider === "google" && it.id.endsWith("-latest"));
  for (const primary of [alias, models.find((it) => keyOf(it) === "local/qwen3:8b")]) {
    assert.deepEqual([...new Set(Object.values(await seatsFor(primary)).map(keyOf))], [keyOf(primary)]);
  }
});
