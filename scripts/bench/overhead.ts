// What Chalin adds to bare Pi, over what pi-subagents adds. Each sample is a fresh Pi with a model
// that answers at once, and the three take turns.
import { setTimeout as sleep } from "node:timers/promises";
import type { Script, Seen } from "../harness/model-server.ts";
import type { Sandbox } from "../harness/sandbox.ts";
import { bare, type Contender, chalin, peer } from "./contenders.ts";
import { judge, median, spread, time, whole } from "./figures.ts";
import { expect, inPi } from "./fresh-pi.ts";
import { peakGrowth, resident } from "./resident.ts";

const [STEPS, SAMPLES, IDLE_MS] = [8, 21, 1_000];
const GREETING = "Hello.";
const PROMPT = "Run the benchmark.";
const TASKS = Array.from({ length: STEPS }, (_, index) => `Report number ${index}.`);
const ANSWERS = TASKS.map((_, index) => `answer-${index}`);

const MEASURES = {
  startUp: { label: "start-up, ms", most: 0.2 },
  ready: { label: "to a first reply, ms", most: undefined },
  memory: { label: "memory after a prompt, MB", most: 0.35 },
  characters: { label: "characters in a request", most: 1 },
  steps: { label: `${STEPS} parallel steps, ms`, most: 0.04 },
  stepMemory: { label: "memory for them, MB", most: 0.25 },
};
type Sample = Record<keyof typeof MEASURES, number>;

function characters({ body, messages }: Seen): number {
  return JSON.stringify(body.tools).length + messages.map((message) => message.content).join("").length;
}

const scriptFor =
  (contender: Contender): Script =>
  ({ opening, last, turn, body }) => {
    if (last === GREETING) return { text: GREETING };
    if (opening === GREETING) return turn === 0 ? contender.start(TASKS) : { text: "Done." };
    return { text: `answer-${JSON.stringify(body.messages).match(/Report number (\d+)/)?.[1]}` };
  };

function sample(contender: Contender, args: string[]): Promise<Sample> {
  const prepare = (sandbox: Sandbox) => sandbox.write({ "answers.txt": ANSWERS.join("\n") });
  return inPi({ script: scriptFor(contender), args, prepare }, async ({ pi, server, startUpMs }) => {
    const ready = startUpMs + (await time(() => pi.prompt(GREETING)));
    await sleep(IDLE_MS);
    const memory = resident(pi);
    const stepMemory = await peakGrowth(pi, () => pi.prompt(PROMPT));

    const calls = pi.records.filter((record) => record.toolName === contender.tools[0]);
    const [start, end, request] = [calls.at(0), calls.at(-1), server.requests[0]];
    if (!start || !end || !request) throw new Error(`${contender.name} made no call:\n${pi.stderr}`);
    for (const answer of ANSWERS) expect(end.result?.content, answer);
    for (const tool of contender.tools) expect(request.tools, `"${tool}"`);
    return { startUp: startUpMs, ready, memory, characters: characters(request), steps: end.at - start.at, stepMemory };
  });
}

const runs = [bare, peer, chalin].map((contender) => ({
  contender,
  args: contender.install(),
  samples: [] as Sample[],
}));
// The first round only fills the caches of the disk and of Pi's TypeScript loader.
for (let round = 0; round <= SAMPLES; round++) {
  console.error(round === 0 ? "warming up" : `round ${round} of ${SAMPLES}`);
  for (const { contender, args, samples } of runs) {
    const figures = await sample(contender, args);
    if (round > 0) samples.push(figures);
  }
}

const row = (cells: string[]) => cells.map((cell) => cell.padEnd(27)).join("");
console.log(`\nWhat is added to bare Pi; median of ${SAMPLES} (least to most)`);
console.log(`  ${row(["", ...runs.map((run) => run.contender.name)])}Chalin adds, of what the peer adds`);
for (const [key, { label, most }] of Object.entries(MEASURES)) {
  const columns = runs.map(({ samples }) => samples.map((it) => it[key as keyof Sample]));
  // Round by round, since the machine's speed drifts by more than Chalin adds.
  const added = (column: number[]) => median(column.map((value, round) => value - (columns[0]?.[round] ?? 0)));
  const [, theirs = 0, ours = 0] = columns.map(added);
  const share = `${whole(ours)} of ${whole(theirs)} is ${(ours / theirs).toFixed(2)}`;
  const figures = `${row([label, ...columns.map(spread)])}${share}`;
  if (most === undefined) console.log(`  ${figures}`);
  else judge(`${figures}, at most ${most}`, theirs > 0 && ours <= most * theirs);
}
