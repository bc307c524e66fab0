// The set-up that tests in Chromium share: one browser for a file, and empty storage for each test.
import assert from "node:assert/strict";
import { join } from "node:path";
import { after } from "node:test";
import { bundle, faultsOf, launchChromium, serve } from "../../scripts/harness/browser.ts";
import { startModelServer, textOf } from "../../scripts/harness/model-server.ts";
import { WINDOWS } from "../../scripts/harness/sandbox.ts";
import { taskOf } from "../pi/harness/scene.ts";

const [browser, site] = await Promise.all([
  launchChromium(),
  bundle(join(import.meta.dirname, "fixtures/page.ts")).then(serve),
]);
after(() => Promise.all([browser.close(), site.close()]));

/** A prompt `[tool, arguments]` in JSON makes the primary agent call that tool. */
function primary({ body, turn }) {
  const sinceReply = body.messages.slice(body.messages.findLastIndex((it) => it.role === "assistant") + 1);
  const order = sinceReply.map(textOf).find((text) => text.startsWith('["'));
  return turn === 0 && order ? { calls: [JSON.parse(order)] } : { text: "Noted." };
}

/** `steps` has the replies of each step by its task, as in the tests in Pi. `others` may answer any other request. */
export async function testSite(t, steps = {}, others = undefined) {
  const server = await startModelServer((request) => {
    const task = taskOf(request);
    if (task === undefined) return others?.(request) ?? primary(request);
    const replies = steps[task] ?? [];
    return (
      (typeof replies === "function" ? replies(request) : replies[request.turn]) ?? { text: `## Handoff\nDid ${task}.` }
    );
  }, WINDOWS);
  const [context, faults] = [await browser.newContext(), []];
  t.after(async () => {
    await context.close();
    server.close();
    assert.deepEqual([...server.rejected, ...faults.flat()], []);
  });

  async function tab({ before = undefined, ...options } = {}) {
    const page = await context.newPage();
    faults.push(faultsOf(page));
    const attach = (more = {}) =>
      page.evaluate((it) => attach(it), { baseUrl: server.url, windows: WINDOWS, ...options, ...more });
    const it = {
      page,
      attach,
      asked: [],
      /** The first choice approves once. */
      answer: (_text, _choices) => 0,
      /** Resolves to what was shown. */
      prompt: (text) => page.evaluate((text) => chalin.prompt(text).then(() => shown.splice(0).join("\n")), text),
      async call(tool, args) {
        await it.prompt(JSON.stringify([tool, args]));
        const { content, details, isError } = await page.evaluate(() =>
          agent.state.messages.findLast((it) => it.role === "toolResult"),
        );
        return { text: content[0].text, details, isError, statuses: details?.run?.steps.map((step) => step.status) };
      },
      route: (request) => it.call("chalin_route", request),
      write: (files) =>
        page.evaluate((all) => Promise.all(all.map((it) => chalin.files.write(...it))), Object.entries(files)),
      read: (path) =>
        page.evaluate((path) => chalin.files.read(path).then((it) => it && new TextDecoder().decode(it)), path),
      async reload(more = {}) {
        await page.reload();
        await attach(more);
      },
    };
    await page.exposeFunction("answer", (text, choices) => {
      it.asked.push(text);
      return it.answer(text, choices);
    });
    if (before) await page.addInitScript(before);
    await page.goto(site.url);
    await attach();
    return it;
  }

  /** The requests of one step, or with no task those of the primary agent and advisors. */
  const requests = (task?) => server.requests.filter((request) => taskOf(request) === task);
  return { tab, requests };
}
