// Each task with and without Chalin, and then its hidden tests.
import type { Reply } from "../../scripts/harness/model-server.ts";
import { chosen, filesOf, folderIds, inTurn, readCase } from "./cases.ts";
import { type LiveModel, labelOf, type Options } from "./options.ts";
import { bash, call, type Play, reads, route } from "./play.ts";
import { inProject } from "./project.ts";

interface Task {
  language: string;
  prompt: string;
  test: string[];
}

interface Trial {
  id: string;
  live: LiveModel | undefined;
  withChalin: boolean;
}

const OWN_TESTS: Record<string, string> = {
  javascript: "node --test",
  python: "python3 -m unittest",
  rust: "cargo test --offline",
};
const STEP = "Do what the user asks.";

/** A good one writes the solution. A bad one leaves the code as it is, and says that it is done. */
function play({ id, withChalin }: Trial, { prompt, language }: Task, bad: boolean): Play {
  const solution = filesOf("workflow", id, "solution");
  const done = { text: bad ? "All is fixed." : `Changed ${Object.keys(solution).join(", ")}.` };
  const writes = Object.entries(solution).map(([path, content]) => call("write", { path, content }));
  const changes = bad ? [bash("echo 'Fixed.' >> README.md")] : [...writes, bash(OWN_TESTS[language] ?? "false")];
  const work: Reply[] = [reads(["README.md"]), ...changes, done];
  const routed = [route(prompt, "single", [{ agent: "worker", task: STEP }]), done];
  return withChalin ? { primary: routed, steps: { [STEP]: work } } : { primary: work };
}

function attempt(trial: Trial, { bad, stepDelayMs }: Options): Promise<object> {
  const { id, live, withChalin } = trial;
  const task: Task = JSON.parse(readCase("workflow", id, "task.json"));
  const files = filesOf("workflow", id, "project");
  return inProject({ files, live, play: play(trial, task, bad), stepDelayMs }, async (project) => {
    const episode = await project.ask(task.prompt, { bare: !withChalin, limitSeconds: 900 });
    // Not asked of git, with which the model may have done anything.
    const changedFiles = Object.keys(files).filter((path) => project.read(path) !== files[path]);
    project.sandbox.write(filesOf("workflow", id, "hidden"));
    const arm = { model: live ? labelOf(live) : "scripted", withChalin };
    return { id, task, arm, episode, changedFiles, testsExitCode: await project.exitCodeOf(task.test) };
  });
}

export function workflow(options: Options, usualRounds: number): Promise<object[]> {
  const ids = chosen(folderIds("workflow"), options.only);
  const trials: Trial[] = [];
  for (let round = 0; round < (options.repeat ?? usualRounds); round++) {
    for (const [at, id] of ids.entries()) {
      // The arms take turns at going first, since a provider's cache favours the second.
      const arms = (round + at) % 2 === 0 ? [false, true] : [true, false];
      for (const live of options.models.length > 0 ? options.models : [undefined]) {
        trials.push(...arms.map((withChalin) => ({ id, live, withChalin })));
      }
    }
  }
  const label = ({ id, live, withChalin }: Trial): string =>
    `${id}, ${live ? labelOf(live) : "scripted"}, ${withChalin ? "Chalin" : "bare Pi"}`;
  return inTurn(trials, label, (trial) => attempt(trial, options));
}
