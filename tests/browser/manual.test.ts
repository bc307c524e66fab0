// The examples of docs/browser.md and its reference page, in a page.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { bundle, faultsOf, launchChromium, POLICY, serve } from "../../scripts/harness/browser.ts";
import { startModelServer } from "../../scripts/harness/model-server.ts";
import { CHECKOUT, Sandbox, WINDOWS } from "../../scripts/harness/sandbox.ts";
import { route, step, taskOf, write } from "../pi/harness/scene.ts";
import { example } from "../repo/pages.ts";

/** What the examples leave to the page. */
const BEFORE = `import { drawDigest } from "pi-chalin-wasm/browser";
const [credentials, source, log] = [undefined, "wrong", document.body];
const ui = { "ui.ask": () => 0, "ui.card": ({ diff }) => log.append(diff) };`;
const BETWEEN = `const { toolName: tool, content: [{ text }], details, isError } = agent.state.messages.find((it) => it.toolName);
const [args, isPartial] = [{ task: "The goal" }, false];`;

test("the manual's examples attach Chalin, show a diff and draw a result, under its policy", async (t) => {
  assert.ok(POLICY.startsWith(example("policy").replace(/https:\S+\n/, "")));
  const [browser, sandbox] = [await launchChromium(), new Sandbox()];
  const server = await startModelServer((request) => {
    if (request.turn > 0) return { text: "## Handoff\nDone." };
    if (taskOf(request)) return write("median.js", "right");
    return { calls: [["chalin_route", route("single", step("worker", "fix"))]] };
  }, WINDOWS);
  t.after(() => Promise.all([server.close(), sandbox.remove(), browser.close()]));
  sandbox.write({
    "page.ts": [BEFORE, example("attach"), BETWEEN, example("digest")].join("\n"),
    // In place of the real provider, so that nothing leaves this machine.
    "provider.ts": `import { scriptedProvider } from ${JSON.stringify(join(import.meta.dirname, "fixtures/provider.ts"))};
      export const openaiProvider = () => scriptedProvider(${JSON.stringify({ baseUrl: server.url, windows: WINDOWS })});`,
  });
  const site = await bundle(join(sandbox.project, "page.ts"), {
    "pi-chalin-wasm/browser": join(CHECKOUT, "js/browser/index.ts"),
    "@earendil-works/pi-ai/providers/openai": join(sandbox.project, "provider.ts"),
  }).then(serve);
  t.after(site.close);

  const page = await browser.newPage();
  const faults = faultsOf(page);
  await page.goto(site.url);
  await page.getByText("The goal").first().waitFor();
  assert.match(await page.locator("body").textContent(), /-wrong.*\+right.*The goal.*complete/s);
  assert.deepEqual([...faults, ...server.rejected], []);
});
