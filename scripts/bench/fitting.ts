// Times a whole consult with a model that answers at once: the conversation's way into the module,
// redaction, fitting, and the request's way out.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sessionMessages } from "../../js/core/messages.ts";
import { headless } from "../harness/headless.ts";
import { CHECKOUT, Sandbox } from "../harness/sandbox.ts";
import { modelSaying } from "../harness/scripted-steps.ts";

const SAMPLES = 7;
const MEGABYTES = [2.5, 5, 10, 20];
const [TARGET_MEGABYTES, TARGET_MS] = [10, 200];
/** Twice the size may take this many times as long, and still count as linear. */
const MOST_GROWTH = 2.5;

const folder = join(CHECKOUT, "src");
const source = readdirSync(folder, { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".rs"))
  .map((name) => readFileSync(join(folder, name), "utf8"))
  .join("\n");

/** Calls whose results are pieces of Chalin's own source, until the JSON has that size. */
function conversation(megabytes: number, resultBytes: number): object[] {
  const messages: object[] = [];
  const text = source.repeat(Math.ceil(resultBytes / source.length) + 1);
  for (let [turn, bytes] = [0, 0]; bytes < megabytes * 1e6; turn++) {
    const [id, from] = [`call_${turn}`, (turn * resultBytes) % source.length];
    const call = { type: "toolCall", id, name: "read", arguments: { path: `src/file-${turn}.rs` } };
    const added = [
      ...(turn % 10 === 0 ? [{ role: "user", content: [{ type: "text", text: `Go on with part ${turn}.` }] }] : []),
      { role: "assistant", content: [{ type: "text", text: "I will read the next file." }, call] },
      { role: "toolResult", toolCallId: id, content: [{ type: "text", text: text.slice(from, from + resultBytes) }] },
    ];
    bytes += JSON.stringify(added).length;
    messages.push(...added);
  }
  return messages;
}

async function medianMs(messages: object[]): Promise<number> {
  const sandbox = new Sandbox();
  sandbox.write({ "../home/.pi/agent/bpx-consult.json": { maxConsultsPerTurn: 0, "contextBudget.maxInputTokens": 0 } });
  const chalin = await headless(sandbox.project, sandbox.home, {
    "session.messages": (wanted) => sessionMessages(messages, wanted),
    ...modelSaying(() => [{ type: "text", text: "Fine." }]),
  });
  try {
    const times: number[] = [];
    for (let sample = 0; sample < SAMPLES; sample++) {
      const start = performance.now();
      const { text, details } = await chalin.tool("consult", {});
      times.push(performance.now() - start);
      if (Number((details as { fittedTokens?: number }).fittedTokens ?? 0) < 100_000) throw new Error(text);
    }
    return Math.round(times.sort((a, b) => a - b)[SAMPLES >> 1] ?? 0);
  } finally {
    await chalin.close();
    sandbox.remove();
  }
}

console.log(`\nFitting a conversation to a 128k window; median of ${SAMPLES}`);
for (const resultBytes of [2_000, 50_000, 2_400_000]) {
  const times: number[] = [];
  for (const megabytes of MEGABYTES) times.push(await medianMs(conversation(megabytes, resultBytes)));
  const isQuick = (times[MEGABYTES.indexOf(TARGET_MEGABYTES)] ?? Infinity) < TARGET_MS;
  const isLinear = times.every((time, at) => time <= MOST_GROWTH * (times[at - 1] ?? time));
  const cells = times.map((time, at) => `${MEGABYTES[at]} MB ${time} ms`).join(", ");
  console.log(`results of ${resultBytes / 1000} KB: ${cells}: ${isQuick && isLinear ? "met" : "MISSED"}`);
  if (!(isQuick && isLinear)) process.exitCode = 1;
}
