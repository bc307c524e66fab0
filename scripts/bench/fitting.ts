// Times a whole consult with a model that answers at once: the conversation's way into the module,
// redaction, fitting, and the request's way out.
import { sessionMessages } from "../../js/core/messages.ts";
import { headless } from "../harness/headless.ts";
import { Sandbox } from "../harness/sandbox.ts";
import { modelSaying } from "../harness/scripted-steps.ts";
import { conversation } from "./conversation.ts";
import { judge, median } from "./figures.ts";

const SAMPLES = 7;
const MEGABYTES = [2.5, 5, 10, 20];
const [TARGET_MEGABYTES, TARGET_MS] = [10, 200];
/** The most that one of Pi's own tools returns. Larger results have no target for their time. */
const LARGEST_USUAL_RESULT = 50_000;
/** Twice the size may take this many times as long, and still count as linear. */
const MOST_GROWTH = 2.5;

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
    return Math.round(median(times));
  } finally {
    await chalin.close();
    sandbox.remove();
  }
}

console.log(`\nFitting a conversation to a 128k window; median of ${SAMPLES}`);
for (const resultBytes of [2_000, LARGEST_USUAL_RESULT, 2_400_000]) {
  const times: number[] = [];
  for (const megabytes of MEGABYTES) times.push(await medianMs(conversation(megabytes, resultBytes)));
  const isQuick =
    resultBytes > LARGEST_USUAL_RESULT || (times[MEGABYTES.indexOf(TARGET_MEGABYTES)] ?? Infinity) < TARGET_MS;
  const isLinear = times.every((time, at) => time <= MOST_GROWTH * (times[at - 1] ?? time));
  const cells = times.map((time, at) => `${MEGABYTES[at]} MB ${time} ms`).join(", ");
  judge(`results of ${resultBytes / 1000} KB: ${cells}`, isQuick && isLinear);
}
