// How each contender is installed, and how it is asked for several steps at once.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Reply } from "../harness/model-server.ts";
import { CHECKOUT, PI } from "../harness/sandbox.ts";
import { cache } from "../setup.mjs";
import { say } from "../shell.mjs";

const PEER_VERSION = "0.88.1";

export interface Contender {
  name: string;
  /** Gives the arguments that load it into Pi. */
  install(): string[];
  /** What it offers with every feature on. The first is the one that `start` calls. */
  tools: string[];
  /** The primary agent's reply that starts one child for each task. */
  start(tasks: string[]): Reply;
}

/** Each is in an agent folder of its own, as users have it. Beside Pi's packages it would start slower. */
function installed(agentDir: string, name: string, version: string): string[] {
  const folder = join(agentDir, "npm/node_modules", name);
  if (!existsSync(join(agentDir, "settings.json")) || !existsSync(folder)) {
    say(`installing ${name} into ${agentDir}`);
    const env = { ...process.env, PI_CODING_AGENT_DIR: agentDir };
    execFileSync(process.execPath, [PI, "install", `npm:${name}@${version}`], { env, stdio: ["ignore", 2, 2] });
  }
  return ["--extension", folder];
}

/** It has no children, so it pays only for a turn with one tool call. */
export const bare: Contender = {
  name: "bare Pi",
  install: () => [],
  tools: ["read"],
  start: () => ({ calls: [["read", { path: "answers.txt" }]] }),
};

export const chalin: Contender = {
  name: "Chalin",
  install() {
    const agentDir = join(cache, "packed-chalin");
    rmSync(agentDir, { recursive: true, force: true });
    mkdirSync(agentDir, { recursive: true });
    const pack = ["pack", "--silent", "--ignore-scripts", "--pack-destination", agentDir];
    const tarball = execFileSync("npm", pack, { cwd: CHECKOUT, encoding: "utf8" }).trim();
    return installed(agentDir, "pi-chalin-wasm", `file:${join(agentDir, tarball)}`);
  },
  tools: ["chalin_route", "chalin_memory_write", "chalin_interview", "chalin_web_search", "consult"],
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
  name: `pi-subagents ${PEER_VERSION}`,
  install: () => installed(join(cache, `pi-subagents-${PEER_VERSION}`), "pi-subagents", PEER_VERSION),
  tools: ["subagent"],
  start(tasks) {
    const runs = tasks.map((task, index) => ({ key: `k${index}`, agent: "delegate", task, async: false }));
    const workflow = `const results = await runs.all(${JSON.stringify(runs)});\nreturn results.map((result) => result.output);`;
    return { text: `\`\`\`js workflow\n${workflow}\n\`\`\``, calls: [["subagent", { workflow: true, async: false }]] };
  },
};
