// How each extension is installed, and how it is asked for several steps at once.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Reply } from "../harness/model-server.ts";
import { CHECKOUT, PI } from "../harness/sandbox.ts";
import { cache } from "../setup.mjs";
import { say } from "../shell.mjs";

const PEER_VERSION = "0.88.1";

export interface Contender {
  name: string;
  /** The folder of its package. */
  install(): string;
  tool: string;
  /** The primary agent's reply that starts one child for each task. */
  start(tasks: string[]): Reply;
}

export const chalin: Contender = {
  name: "Chalin",
  install: () => CHECKOUT,
  tool: "chalin_route",
  start: (tasks) => ({
    calls: [
      [
        "chalin_route",
        { task: "Benchmark", topology: "parallel", steps: tasks.map((task) => ({ agent: "delegate", task })) },
      ],
    ],
  }),
};

export const peer: Contender = {
  name: `pi-subagents ${PEER_VERSION}, foreground`,
  // In an agent folder of its own, as users have it. Beside Pi's packages it would start slower.
  install() {
    const agentDir = join(cache, `pi-subagents-${PEER_VERSION}`);
    const folder = join(agentDir, "npm/node_modules/pi-subagents");
    if (!existsSync(join(agentDir, "settings.json")) || !existsSync(folder)) {
      say(`installing pi-subagents ${PEER_VERSION} into ${agentDir}`);
      const env = { ...process.env, PI_CODING_AGENT_DIR: agentDir };
      execFileSync(process.execPath, [PI, "install", `npm:pi-subagents@${PEER_VERSION}`], {
        env,
        stdio: ["ignore", 2, 2],
      });
    }
    return folder;
  },
  tool: "subagent",
  start(tasks) {
    const runs = tasks.map((task, index) => ({ key: `k${index}`, agent: "delegate", task, async: false }));
    const workflow = `const results = await runs.all(${JSON.stringify(runs)});\nreturn results.map((result) => result.output);`;
    return { text: `\`\`\`js workflow\n${workflow}\n\`\`\``, calls: [["subagent", { workflow: true, async: false }]] };
  },
};
