// Times a route of four parallel writers in a large repository.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { headless } from "../harness/headless.ts";
import { Sandbox } from "../harness/sandbox.ts";
import { scriptedSteps } from "../harness/scripted-steps.ts";
import { printTimes, time } from "./figures.ts";

const [FILES, WRITERS, SAMPLES] = [20_000, 4, 5];

const sandbox = new Sandbox();
const nameOf = (at: number) => `src/${at % 200}/file-${at}.ts`;
const contentOf = (at: number) => `export const value${at} = ${at};\n`.repeat(40);
const writers = Array.from({ length: WRITERS }, (_, at) => at);

/** With an empty cache: until the last merge, and until the worktrees are removed too. */
async function chalin(): Promise<[merged: number, removed: number]> {
  rmSync(join(sandbox.home, ".cache"), { recursive: true, force: true });
  const core = await headless(sandbox.project, sandbox.home, scriptedSteps(sandbox.project));
  const steps = writers.map((at) => ({ agent: "worker", task: `$ echo changed >> ${nameOf(at)}` }));
  let merged = 0;
  const removed = await time(async () => {
    const { text, details } = await core.tool("chalin_route", {
      task: "Change four files",
      topology: "parallel",
      steps,
    });
    if (!text.startsWith("Route complete") || text.includes("Warning")) throw new Error(text);
    merged = (details as { run: { metrics: { durationMs: number } } }).run.metrics.durationMs;
  });
  await core.close();
  return [merged, removed];
}

try {
  sandbox.write(Object.fromEntries(Array.from({ length: FILES }, (_, at) => [nameOf(at), contentOf(at)])));
  sandbox.write({ "../home/.pi/chalin/config.json": { "safety.approvalRiskThreshold": "none" } });
  // Else the commit starts a gc of its own, which would run beside the first round.
  sandbox.write({ "../home/.gitconfig": "[gc]\nauto = 0\n" });
  sandbox.commitAll();
  sandbox.git("gc", "--quiet");
  const rows: Record<string, number[]> = { "until merged": [], "until cleaned up": [] };
  for (let sample = 1; sample <= SAMPLES; sample++) {
    console.error(`round ${sample} of ${SAMPLES}`);
    const times = await chalin();
    for (const row of Object.values(rows)) row.push(Math.round(times.shift() ?? 0));
  }
  console.log(`\n${WRITERS} writers, ${FILES} files; median of ${SAMPLES} (least to most)`);
  printTimes(rows);
} finally {
  sandbox.remove();
}
