// The input that is paid for in full when a long job fills the window: in one step, and in plain Pi. Requests
// for summaries count too. Both get the same replies and read the same files.
import { type Reply, type Seen, startModelServer, taskOf, uncachedTokens } from "../harness/model-server.ts";
import { type BuiltInModel, builtInModel, type ProviderName } from "../harness/models/catalog.ts";
import { PiProcess } from "../harness/pi-process.ts";
import { CHECKOUT, Sandbox } from "../harness/sandbox.ts";
import { judge, whole } from "./figures.ts";
import { expect } from "./fresh-pi.ts";

const TURNS = 60;
const MOST = 1.2;
const TASK = "Read every module.";
const CASES: [ProviderName, window: number][] = [
  ["anthropic", 100_000],
  ["openai-codex", 100_000],
  ["openai-codex", 32_000],
];

const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join("\n");

/** About 2,000 tokens. */
const moduleText = (turn: number) =>
  lines(105, (index) => `export const amount${index} = computeTotal(records, options, ${turn}); // the running total`);

/** A sentence is about 20 tokens. */
const prose = (tokens: number, turn: number) =>
  lines(
    tokens / 20,
    (index) => `In module ${turn}, part ${index} adds up the records and hands the total on to its caller.`,
  );

/** About 700 tokens, all of which come back as history. */
const work = (turn: number): Reply => ({
  thinking: prose(440, turn),
  text: prose(240, turn),
  calls: [["read", { path: `src/module-${turn}.ts` }]],
});

/** The requests for the job itself, and those for summaries. */
async function play(model: BuiltInModel, inStep: boolean): Promise<{ turns: Seen[]; summaries: Seen[] }> {
  const turns: Seen[] = [];
  const summaries: Seen[] = [];
  const script = (request: Seen): Reply => {
    if (request.tools.length === 0 || request.last.includes("Write the notes that will stand")) {
      summaries.push(request);
      return { text: prose(1_000, turns.length) };
    }
    if (inStep && taskOf(request) === undefined) {
      const steps = [{ agent: "worker", task: TASK, expectChanges: false, budget: "extended" }];
      return request.turn === 0
        ? { calls: [["chalin_route", { task: TASK, topology: "single", steps }]] }
        : { text: "Done." };
    }
    turns.push(request);
    return turns.length <= TURNS ? work(turns.length) : { text: "## Handoff\nEvery module is read." };
  };
  const server = await startModelServer(script, { [model.id]: model.contextWindow });
  const sandbox = new Sandbox(server.url, [model]);
  for (let turn = 1; turn <= TURNS; turn++) sandbox.write({ [`src/module-${turn}.ts`]: moduleText(turn) });
  // A step that wastes its cache must not be stopped before it is measured.
  sandbox.write({ "../home/.pi/chalin/config.json": { budget: { maxUsd: 1_000, stepScale: 10 } } });
  const pi = new PiProcess(sandbox, { args: inStep ? ["--extension", CHECKOUT, "--chalin-approve", "high"] : [] });
  try {
    const records = await pi.prompt(TASK);
    if (server.rejected.length > 0) throw new Error(`The provider refused: ${server.rejected[0]}`);
    expect(
      records.findLast((record) => record.type === "agent_end"),
      "Every module is read.",
    );
    for (let turn = 1; turn <= TURNS; turn++) expect(turns[turn]?.messages, `options, ${turn});`);
    return { turns, summaries };
  } finally {
    await pi.close();
    server.close();
    sandbox.remove();
  }
}

const uncached = (requests: Seen[]) => requests.reduce((sum, request) => sum + uncachedTokens(request), 0);

console.log(`\nUncached input tokens over ${TURNS} turns: a step, and plain Pi with its summaries`);
for (const [provider, contextWindow] of CASES) {
  const model = { ...(await builtInModel(provider)), contextWindow };
  const step = await play(model, true);
  const plain = await play(model, false);
  const ours = uncached([...step.turns, ...step.summaries]);
  const theirs = uncached([...plain.turns, ...plain.summaries]);
  const name = `${provider}/${model.id}, window ${whole(contextWindow)}`;
  const figures = `${whole(ours)} of ${whole(theirs)} (${whole(uncached(plain.summaries))} for summaries)`;
  judge(`${name.padEnd(44)} ${figures} is ${(ours / theirs).toFixed(2)}, at most ${MOST}`, ours <= MOST * theirs);
}
