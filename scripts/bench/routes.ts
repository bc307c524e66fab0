// Eight parallel steps, from the tool call to its result, in real Pi with a model that answers at once.
// Each sample is the first call in a fresh Pi, and the contenders take turns.
import { startModelServer } from "../harness/model-server.ts";
import { PiProcess } from "../harness/pi-process.ts";
import { Sandbox, WINDOWS } from "../harness/sandbox.ts";
import { type Contender, chalin, peer } from "./contenders.ts";

const STEPS = 8;
const SAMPLES = 7;
const TARGET_RATIO = 8;
const PROMPT = "Run the benchmark.";
const tasks = Array.from({ length: STEPS }, (_, index) => `Report number ${index}.`);

async function sample(contender: Contender): Promise<number> {
  const server = await startModelServer(({ opening, turn, body }) => {
    if (opening === PROMPT) return turn === 0 ? contender.start(tasks) : { text: "Done." };
    return { text: `answer-${JSON.stringify(body.messages).match(/Report number (\d+)/)?.[1]}` };
  }, WINDOWS);
  const sandbox = new Sandbox(server.url);
  sandbox.commitAll();
  const pi = new PiProcess(sandbox, { args: ["--extension", contender.install()] });
  try {
    const records = (await pi.prompt(PROMPT)).filter((record) => record.toolName === contender.tool);
    const [start, end] = [records.at(0), records.at(-1)];
    const text = end?.result?.content.map((part) => part.text).join("") ?? "";
    // A quick failure must not count as speed.
    if (!start || !end || !tasks.every((_, index) => text.includes(`answer-${index}`))) {
      throw new Error(`${contender.name} did not return every answer:\n${text}\n${pi.stderr}`);
    }
    return end.at - start.at;
  } finally {
    await pi.close();
    server.close();
    sandbox.remove();
  }
}

const samples = new Map<Contender, number[]>([
  [chalin, []],
  [peer, []],
]);
// The first round only fills the caches of the disk and of Pi's TypeScript loader.
for (let round = 0; round <= SAMPLES; round++) {
  console.error(round === 0 ? "warming up" : `round ${round} of ${SAMPLES}`);
  for (const [contender, times] of samples) {
    const time = await sample(contender);
    if (round > 0) times.push(time);
  }
}

console.log(`\n${STEPS} parallel steps, tool call to result; median of ${SAMPLES} (least to most)`);
const [ours = 0, theirs = 0] = [...samples].map(([{ name }, times]) => {
  const sorted = times.map(Math.round).sort((a, b) => a - b);
  const median = sorted[SAMPLES >> 1];
  console.log(`${name.padEnd(34)} ${String(median).padStart(6)} ms  (${sorted[0]} to ${sorted.at(-1)})`);
  return median;
});
const ratio = theirs / ours;
console.log(
  `\nChalin is ${ratio.toFixed(1)} times as fast. The target of ${TARGET_RATIO} is ${ratio >= TARGET_RATIO ? "met" : "MISSED"}.`,
);
if (ratio < TARGET_RATIO) process.exitCode = 1;
