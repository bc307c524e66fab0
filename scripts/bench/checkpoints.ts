// Times the primary agent's calls in real Pi in a large repository, with checkpoints on and off, beside `git status`.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startModelServer } from "../harness/model-server.ts";
import { PiProcess } from "../harness/pi-process.ts";
import { CHECKOUT, Sandbox, WINDOWS } from "../harness/sandbox.ts";
import { judge, median, spread, time } from "./figures.ts";

const [FILES, SAMPLES] = [20_000, 21];
const [MOST_FOR_EDIT_MS, MOST_FOR_READING_MS, MOST_HELD_MS, MOST_STATUSES] = [20, 2, 1000, 2];
/** No model answers sooner. The look after a call is taken meanwhile. */
const THINKING_MS = 300;

type Call = [string, object];
const nameOf = (at: number) => `src/${at % 200}/file-${at}.ts`;
let count = 0;
const bash = (command: string): Call => ["bash", { command }];
const KINDS: Record<string, () => Call> = {
  "an edit": () => ["edit", { path: nameOf(++count), edits: [{ oldText: "// first", newText: "// changed" }] }],
  "a command": () => bash(`sed -i s/first/changed/ ${nameOf(++count)}`),
  "a reading command": () => bash(`cat ${nameOf(0)}`),
};

let calls: Call[] = [];
let thinkingMs = 0;
/** From each reply with a call to the request with its result. */
let waits: number[] = [];
let repliedAt: number | undefined;
const server = await startModelServer(async () => {
  if (repliedAt !== undefined) waits.push(performance.now() - repliedAt);
  await sleep(thinkingMs);
  const call = calls.shift();
  repliedAt = call && performance.now();
  return call ? { calls: [call] } : { text: "Done." };
}, WINDOWS);
const sandbox = new Sandbox(server.url);

async function inPi<T>(isOn: boolean, work: (pi: PiProcess) => Promise<T>, cwd = sandbox.project): Promise<T> {
  sandbox.write({ "../home/.pi/chalin/config.json": { "features.checkpoints": isOn } });
  const pi = new PiProcess(sandbox, { args: ["--no-session", "--extension", CHECKOUT], cwd });
  try {
    await timed(pi, [bash("ls")]);
    return await work(pi);
  } finally {
    await pi.close();
  }
}

async function timed(pi: PiProcess, made: Call[]): Promise<number[]> {
  [calls, waits] = [made, []];
  const records = await pi.prompt("Go.");
  if (records.some((record) => record.isError)) throw new Error(`A call has failed. ${pi.stderr}`);
  return waits;
}

/** The median wait for each kind of call. The kinds take turns, so a command meets the files that edits have changed. */
function medians(isOn: boolean, thinking: number): Promise<number[]> {
  const kinds = Object.values(KINDS);
  return inPi(isOn, async (pi) => {
    await timed(pi, [bash("touch warm"), bash("sleep 5"), bash("rm warm")]);
    thinkingMs = thinking;
    const all = await timed(pi, Array.from({ length: SAMPLES }, () => kinds.map((make) => make())).flat());
    thinkingMs = 0;
    const undone = JSON.stringify(await pi.prompt("/chalin diff"));
    if (isOn && (!undone.includes(nameOf(count)) || undone.includes("covered"))) throw new Error(undone.slice(0, 2000));
    return kinds.map((_, kind) => median(all.filter((_, at) => at % kinds.length === kind)));
  });
}

async function firstWait(cwd: string): Promise<number> {
  rmSync(join(sandbox.home, ".cache"), { recursive: true, force: true });
  return inPi(true, async (pi) => Math.max(...(await timed(pi, [bash("touch first"), bash("rm first")]))), cwd);
}

try {
  const contentOf = (at: number) => `// first\n${`export const value${at} = ${at};\n`.repeat(40)}`;
  sandbox.write(Object.fromEntries(Array.from({ length: FILES }, (_, at) => [nameOf(at), contentOf(at)])));
  // Else the commit starts a gc of its own, which would run beside the first round.
  sandbox.write({ "../home/.gitconfig": "[gc]\nauto = 0\n" });
  sandbox.commitAll();
  sandbox.git("gc", "--quiet");
  const statuses: number[] = [];
  for (let sample = 0; sample < SAMPLES; sample++) statuses.push(await time(() => sandbox.git("status")));
  const status = median(statuses);
  console.log(`\nCheckpoints, ${FILES} files; medians of ${SAMPLES}\n  git status takes ${spread(statuses)} ms`);

  const limits = [MOST_FOR_EDIT_MS, MOST_STATUSES * status, MOST_FOR_READING_MS];
  for (const thinking of [THINKING_MS, 0]) {
    const [off, on] = [await medians(false, thinking), await medians(true, thinking)];
    Object.keys(KINDS).forEach((kind, at) => {
      const [gain, limit] = [(on[at] ?? 0) - (off[at] ?? 0), limits[at] ?? 0];
      const figures = `with a model that takes ${thinking} ms, ${kind} gains ${gain.toFixed(1)} ms`;
      if (thinking > 0) judge(`${figures}, under ${limit.toFixed(0)}`, gain < limit);
      else console.log(`  ${figures}`);
    });
  }
  const cold = await firstWait(sandbox.project);
  judge(`the first commands take up to ${cold.toFixed(0)} ms, at most ${MOST_HELD_MS}`, cold <= MOST_HELD_MS);
  sandbox.git("clone", "--quiet", ".", join(sandbox.home, "clone"));
  const atHome = await firstWait(sandbox.home);
  judge(`in the home folder, up to ${atHome.toFixed(0)} ms, at most ${MOST_HELD_MS}`, atHome <= MOST_HELD_MS);
} finally {
  server.close();
  sandbox.remove();
}
