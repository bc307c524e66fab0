// Memory at three sizes, timed through the whole tool call, with loading the settings, locking and ranking.
import { headless, importRecords } from "../harness/headless.ts";
import { Sandbox } from "../harness/sandbox.ts";
import { judge, median, time } from "./figures.ts";

const SIZES = [1_000, 10_000, 100_000];
const [WARM_UP, SAMPLES] = [30, 101];
const VOCABULARY = 20_000;

let seed = 1;
/** Words that no stemmer changes, a few common and most rare, as in real text. */
function words(count: number): string[] {
  return Array.from({ length: count }, () => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    const rank = Math.floor(20 * (VOCABULARY / 20) ** (seed / 2 ** 32));
    return `k${[...rank.toString(8)].map((digit) => "bdfgmnpv"[Number(digit)]).join("o")}x`;
  });
}

/** The median time of each way, on inputs of `length` words. The ways take turns. */
async function medianTimes(length: number, ...ways: ((input: string[]) => unknown)[]): Promise<number[]> {
  const times = ways.map((): number[] => []);
  for (let sample = 0; sample < WARM_UP + SAMPLES; sample++) {
    const input = words(length);
    for (const [at, way] of ways.entries()) times[at]?.push(await time(() => way(input)));
  }
  return times.map((own) => median(own.slice(WARM_UP)));
}

const ms = (value: number) => `${value.toFixed(2)} ms`;

for (const size of SIZES) {
  console.log(`\nMemory with ${size.toLocaleString("en")} records; medians of ${SAMPLES}`);
  const sandbox = new Sandbox();
  const chalin = await headless(sandbox.project, sandbox.home);
  await importRecords(
    chalin,
    sandbox,
    Array.from({ length: size }, (_, id) => ({ id: `r${id}`, content: words(14).join(" ") })),
  );
  const call = async (verb: string, args: object) => {
    const { isError, text } = await chalin.tool(`chalin_memory_${verb}`, args);
    if (isError || text.startsWith("Not saved")) throw new Error(text);
  };

  const [write = 0] = await medianTimes(14, (fact) =>
    call("write", { category: "project-fact", content: fact.join(" ") }),
  );
  const [search = 0] = await medianTimes(5, (query) => call("search", { query: query.join(" ") }));
  console.log(`  a write takes ${ms(write)}, and a search ${ms(search)}`);
  if (size === 10_000) {
    const empty = new Sandbox();
    const bare = await headless(empty.project, empty.home);
    const [withStore = 0, without = 0] = await medianTimes(
      12,
      ...[chalin, bare].map((it) => (prompt: string[]) => it.prompt(prompt.join(" "))),
    );
    judge(
      `recall adds ${ms(withStore - without)} to a prompt of ${ms(without)}, under 10 ms`,
      withStore - without < 10,
    );
    await bare.close();
    empty.remove();
  }
  await chalin.close();
  sandbox.remove();
}
