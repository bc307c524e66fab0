// Times how soon four parallel writers are at work beside a large dependency folder, against plain copies of it.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Ports } from "../../js/core/types.ts";
import { headless } from "../harness/headless.ts";
import { Sandbox } from "../harness/sandbox.ts";
import { scriptedSteps } from "../harness/scripted-steps.ts";
import { judge, printTimes, time } from "./figures.ts";

const [FILES, WRITERS, SAMPLES] = [20_000, 4, 3];

const sandbox = new Sandbox();

async function twoPlainCopies(): Promise<number> {
  const folders = ["first", "second"].map((name) => join(sandbox.root, name));
  const took = await time(() =>
    folders.map((to) => execFileSync("cp", ["-R", join(sandbox.project, "node_modules"), to])),
  );
  for (const folder of folders) rmSync(folder, { recursive: true });
  return took;
}

/** With an empty cache: until the last writer has asked its model, and until the last has begun a command. */
async function chalin(): Promise<[asked: number, ran: number]> {
  rmSync(join(sandbox.home, ".cache"), { recursive: true, force: true });
  const asked: number[] = [];
  const ran: number[] = [];
  const scripted = scriptedSteps(sandbox.project) as Ports;
  const core = await headless(sandbox.project, sandbox.home, {
    ...scripted,
    "models.complete": (input, request) => {
      if (input.messages.length === 1) asked.push(performance.now());
      return scripted["models.complete"](input, request);
    },
    "tools.run": (input, request) => {
      ran.push(performance.now());
      return scripted["tools.run"](input, request);
    },
  });
  const steps = Array.from({ length: WRITERS }, (_, at) => ({
    agent: "worker",
    task: `$ cat node_modules/package-${at}/file-${at}.js > copy-${at}.js`,
  }));
  const start = performance.now();
  const { text } = await core.tool("chalin_route", { task: "Change four files", topology: "parallel", steps });
  if (!text.startsWith("Route complete") || text.includes("Warning")) throw new Error(text);
  await core.close();
  sandbox.git("clean", "--quiet", "--force");
  return [Math.max(...asked) - start, Math.max(...ran) - start];
}

try {
  const file = (at: number) => [`node_modules/package-${at % 1000}/file-${at}.js`, `exports.a = ${at};\n`.repeat(100)];
  sandbox.write(Object.fromEntries(Array.from({ length: FILES }, (_, at) => file(at))));
  sandbox.write({
    ".gitignore": "node_modules/\n",
    "../home/.pi/chalin/config.json": { "safety.approvalRiskThreshold": "none" },
  });
  sandbox.commitAll();
  const rows: Record<string, number[]> = {
    "two plain copies": [],
    "all four at work": [],
    "all four ran a command": [],
  };
  for (let sample = 1; sample <= SAMPLES; sample++) {
    console.error(`round ${sample} of ${SAMPLES}`);
    const times = [await twoPlainCopies(), ...(await chalin())];
    for (const row of Object.values(rows)) row.push(Math.round(times.shift() ?? 0));
  }
  console.log(`\n${WRITERS} writers, ${FILES} dependency files; median of ${SAMPLES} (least to most)`);
  const [plain = 0, atWork = 0, ran = 0] = printTimes(rows);
  const share = (ms: number) => `${(ms / plain).toFixed(2)} times two plain copies`;
  judge(`all are at work after ${share(atWork)}, at most 1`, atWork <= plain);
  console.log(`  with a model that answers at once, all have begun a command after ${share(ran)}`);
} finally {
  sandbox.remove();
}
