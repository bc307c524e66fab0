// Each prompt, until the primary agent has answered it or has begun a route.
import { chosen, filesOf, inTurn, readCase } from "./cases.ts";
import type { Options } from "./options.ts";
import { type Play, reads, route, silence } from "./play.ts";
import { inProject } from "./project.ts";

const TASK = "Do your part.";

interface Case {
  id: string;
  prompt: string;
  expect: "direct" | "route";
  topologies?: string[];
  agents?: string[][];
}

/** A good one does what the case expects, and a bad one the opposite. */
function play({ prompt, expect, topologies = ["single"], agents = [["scout"]] }: Case, bad: boolean): Play {
  const steps = agents.map(([agent]) => ({ agent, task: TASK }));
  const routed = [route(prompt, topologies[0] ?? "", steps)];
  const direct = [reads(["README.md"]), { text: "A scripted answer." }];
  return { primary: (expect === "route") !== bad ? routed : direct, steps: { [TASK]: silence } };
}

export function orchestration({ only, bad, models: [live], stepDelayMs }: Options): Promise<object[]> {
  const lines = readCase("orchestration", "prompts.jsonl").trim().split("\n");
  const all = lines.map((line): Case => JSON.parse(line));
  const ids = chosen(
    all.map(({ id }) => id),
    only,
  );
  const files = filesOf("orchestration", "project");
  return inTurn(
    all.filter(({ id }) => ids.includes(id)),
    ({ id }) => id,
    (it) =>
      inProject({ files, live, play: play(it, bad), stepDelayMs }, async (project) => {
        const hasRouted = (): boolean => project.journals().some(({ text }) => text.includes("\n"));
        return { case: it, episode: await project.ask(it.prompt, { stop: ["SIGTERM", hasRouted] }) };
      }),
  );
}
