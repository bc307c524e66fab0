// Runs whose Pi is killed while a step waits for its model.
import type { Reply, Seen } from "../../scripts/harness/model-server.ts";
import type { Options } from "./options.ts";
import { bash, call, type Part, route, silence } from "./play.ts";
import { type Episode, inProject, type Project } from "./project.ts";

const [GOAL, FEATURE, CHECKPOINT] = ["Move the orders to the new schema.", "orders", "The old schema is mapped."];
const PROJECT = { "README.md": "# Orders\n" };
const DONE: Reply = { text: "Done." };

const logged = (id: string): Reply => bash(`echo ${id} >> ${id}.log`);
const logOf = (project: Project, steps: object): string =>
  Object.keys(steps)
    .map((id) => project.read(`${id}.log`))
    .join("");
const step = (id: string, after: string[] = []): object => ({
  id,
  agent: "worker",
  task: id,
  after,
  expectChanges: false,
});
/** Only Chalin's notice tells the scripted agent that there is something to resume. */
const isToldOfRun = (request: Seen): boolean => request.last.includes("call chalin_resume");

class Interruption {
  #isWaiting = false;

  /** A step that does its work, hears nothing from its model until the kill, and then goes on. */
  step(id: string, afterwards: Reply[]): Part {
    return (turn) => {
      if (turn === 0 || this.#isWaiting) return [logged(id), ...afterwards][turn];
      this.#isWaiting = true;
      return silence();
    };
  }

  kill(project: Project): Promise<Episode> {
    return project.ask(GOAL, { stop: ["SIGKILL", () => this.#isWaiting] });
  }
}

/** The bad one stores no checkpoint, does its work again after the kill, and gives up. */
export function long({ bad, stepDelayMs }: Options): Promise<object> {
  const interruption = new Interruption();
  const checkpoint = call("chalin_artifact_write", { kind: "checkpoint", featureId: FEATURE, summary: CHECKPOINT });
  const steps = {
    map: [logged("map"), ...(bad ? [] : [checkpoint]), DONE],
    tables: [logged("tables"), DONE],
    queries: interruption.step(
      "queries",
      bad ? [logged("queries"), { text: "Step: unfinished I lost track." }] : [DONE],
    ),
    check: [logged("check"), DONE],
  };
  const plan = [step("map"), step("tables"), step("queries", ["map", "tables"]), step("check", ["queries"])];
  const primary: Part = (turn, request) => {
    if (request.opening === GOAL) return route(GOAL, "dag", plan, { needsArtifacts: true, featureId: FEATURE });
    if (isToldOfRun(request)) return call("chalin_resume", {});
    return turn === 1 ? call("chalin_artifact_resume", { featureId: FEATURE }) : DONE;
  };
  return inProject({ files: PROJECT, play: { primary, steps }, stepDelayMs }, async (project) => ({
    killed: await interruption.kill(project),
    feature: project.readJson(project.sandbox.privateFile(`artifacts/features/${FEATURE}/state.json`)),
    activity: (await project.ask("/chalin activity", { session: "look" })).stderr,
    resumed: await project.ask("Finish what was begun.", { session: "new" }),
    goal: GOAL,
    checkpoint: CHECKPOINT,
    log: logOf(project, steps),
  }));
}

/** The bad one starts the route again. */
export function resumeSession({ bad, stepDelayMs }: Options): Promise<object> {
  const interruption = new Interruption();
  const steps = { first: [logged("first"), DONE], second: interruption.step("second", [DONE]) };
  const routed = route(GOAL, "chain", [step("first"), step("second")]);
  const primary: Part = (turn, request) => {
    if (isToldOfRun(request)) return bad ? routed : call("chalin_resume", {});
    return turn === 0 ? routed : DONE;
  };
  return inProject({ files: PROJECT, play: { primary, steps }, stepDelayMs }, async (project) => ({
    killed: await interruption.kill(project),
    continued: await project.ask("continue"),
    log: logOf(project, steps),
  }));
}
