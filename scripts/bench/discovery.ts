// Times the index of a large repository, as a step asks for it, beside git's own list of its files.
import { execFileSync } from "node:child_process";
import { headless } from "../harness/headless.ts";
import { Sandbox } from "../harness/sandbox.ts";
import { modelSaying, scriptedSteps } from "../harness/scripted-steps.ts";
import { judge, printTimes } from "./figures.ts";

const [FILES, UNTRACKED, SAMPLES, TARGET_RATIO] = [100_000, 1_000, 11, 2];
const [INDEX, SNAPSHOT] = ["chalin_project_discovery", "chalin_project_snapshot"];

const sandbox = new Sandbox();
const nameOf = (at: number) => `packages/package-${at % 50}/src/module-${Math.floor(at / 50) % 100}/file-${at}.ts`;
const files = (from: number, to: number) =>
  Object.fromEntries(Array.from({ length: to - from }, (_, at) => [nameOf(from + at), ""]));

/** Its output is thrown away, so that it pays for no pipe. */
function plainGit(): number {
  const start = performance.now();
  execFileSync("git", ["ls-files", "--cached", "--others", "--exclude-standard"], {
    cwd: sandbox.project,
    env: sandbox.env,
    stdio: "ignore",
  });
  return performance.now() - start;
}

/** In a fresh instance, each call from the model's reply that makes it to the request that holds its result. */
async function chalin(...tools: string[]): Promise<number[]> {
  const times: number[] = [];
  const model = modelSaying((messages) => {
    const result = JSON.stringify(messages.at(-1));
    if (times.length > 0 && !result.includes(tools[times.length - 1] === INDEX ? `${FILES} files` : "Git: branch"))
      throw new Error(result);
    const name = tools[times.push(performance.now()) - 1];
    return [name ? { type: "toolCall", id: `${times.length}`, name, arguments: {} } : { type: "text", text: "Done." }];
  });
  const core = await headless(sandbox.project, sandbox.home, { ...scriptedSteps(sandbox.project), ...model });
  const steps = [{ agent: "scout", task: "Look" }];
  const { text } = await core.tool("chalin_route", { task: "Look around", topology: "single", steps });
  await core.close();
  if (!text.startsWith("Route complete")) throw new Error(text);
  return times.slice(1).map((time, at) => time - (times[at] ?? 0));
}

try {
  sandbox.write(files(UNTRACKED, FILES));
  // Else the commit starts a gc of its own, which would run beside the first round.
  sandbox.write({ "../home/.gitconfig": "[gc]\nauto = 0\n" });
  sandbox.commitAll();
  sandbox.write(files(0, UNTRACKED));
  const rows = {
    "git ls-files": [],
    index: [],
    snapshot: [],
  } as Record<string, number[]>;
  for (let sample = 1; sample <= SAMPLES; sample++) {
    const times = [plainGit(), ...(await chalin(INDEX)), ...(await chalin(SNAPSHOT))];
    for (const row of Object.values(rows)) row.push(Math.round(times.shift() ?? 0));
  }
  console.log(`\n${FILES} files; median of ${SAMPLES} (least to most)`);
  const [plain = 0, ours = 0] = printTimes(rows);
  judge(
    `the index takes ${(ours / plain).toFixed(2)} times git's list, under ${TARGET_RATIO}`,
    ours / plain < TARGET_RATIO,
  );
} finally {
  sandbox.remove();
}
