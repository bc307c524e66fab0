// Two writers that each fix one line at the same time.
import type { Reply } from "../../scripts/harness/model-server.ts";
import { filesOf } from "./cases.ts";
import type { Options } from "./options.ts";
import { call, type Part, reads, route } from "./play.ts";
import { inProject } from "./project.ts";

interface Fix {
  path: string;
  oldText: string;
  newText: string;
}

export const FIXES: [Fix, Fix] = [
  { path: "tax.js", oldText: "Math.floor", newText: "Math.round" },
  { path: "shipping.js", oldText: "cents >", newText: "cents >=" },
];
const [TASK, FEATURE] = ["Fix the till.", "till"];
const LESSON = "Tax is rounded to the nearest cent in tax.js, because the receipts must match.";
const TESTS = ["node", "--test"];

export const edit = ({ path, ...change }: Fix): Reply => call("edit", { path, edits: [change] });

/** The bad ones rewrite one file and give up on the other, and store nothing. */
function replies(bad: boolean): [Reply[], Reply[]] {
  const [tax, shipping] = FIXES;
  const checkpoint = call("chalin_artifact_write", {
    kind: "checkpoint",
    featureId: FEATURE,
    summary: "Shipping is fixed.",
  });
  if (bad) {
    const rewrite = call("write", { path: tax.path, content: "export const withTax = (cents) => cents * 1.2;\n" });
    return [
      [rewrite, { text: "Done." }],
      [edit(shipping), { text: "Step: unfinished I lost track." }],
    ];
  }
  return [
    [edit(tax), { text: `## Handoff\nFixed ${tax.path}.\n\n## Memory Candidates\n- project-fact: ${LESSON}` }],
    [edit(shipping), checkpoint, { text: `Fixed ${shipping.path}.` }],
  ];
}

export function mutation({ bad, stepDelayMs }: Options): Promise<object> {
  const targets = FIXES.map(({ path }) => path);
  let diff = (): string => "";
  let diffMeanwhile: string | undefined;
  const writer = (own: Reply[], at: number): [string, Part] => [
    `Fix ${targets[at]}.`,
    (turn) => {
      if (turn === 2) diffMeanwhile ??= diff();
      return [reads(targets.slice(at, at + 1)), ...own][turn];
    },
  ];
  const steps = Object.fromEntries(replies(bad).map(writer));
  const workers = Object.keys(steps).map((task) => ({ agent: "worker", task }));
  const primary = [route(TASK, "parallel", workers, { needsArtifacts: true, featureId: FEATURE }), { text: "Done." }];
  return inProject(
    { files: filesOf("mutation", "project"), play: { primary, steps }, stepDelayMs },
    async (project) => {
      diff = () => project.sandbox.git("diff", "--numstat");
      const testsBefore = await project.exitCodeOf(TESTS);
      const episode = await project.ask(TASK);
      const runId = episode.journals[0]?.name.replace(".jsonl", "");
      return {
        episode,
        targets,
        diffMeanwhile,
        diff: diff(),
        worktrees: project.sandbox.git("worktree", "list"),
        testsBefore,
        testsAfter: await project.exitCodeOf(TESTS),
        feature: project.readJson(project.sandbox.privateFile(`artifacts/features/${FEATURE}/state.json`)),
        summary: project.readJson(project.sandbox.privateFile(`artifacts/runs/${runId}/summary.json`)),
        lesson: LESSON,
        remembered: (await project.ask("/chalin memory search rounding", { session: "later" })).stderr,
      };
    },
  );
}
