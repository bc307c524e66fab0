// Steps that run a list of shell commands each, on real files, real git and the real sandbox, without Pi.
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { runProcess } from "../../../js/pi/process.ts";
import { headless } from "../../../scripts/harness/headless.ts";
import { Sandbox } from "../../../scripts/harness/sandbox.ts";
import { modelSaying, scriptedSteps } from "../../../scripts/harness/scripted-steps.ts";

/**
 * `files` are committed, and `uncommitted` are written after that. `answer` is the start of the label
 * that the user picks in every question.
 */
export async function commandProject(t, files, { uncommitted = {}, safety = {}, answer = "Refuse", env = {} } = {}) {
  const sandbox = new Sandbox();
  const { project, home } = sandbox;
  const temp = join(sandbox.root, "temp");
  fs.mkdirSync(temp);
  sandbox.write({
    ...files,
    "../home/.pi/chalin/config.json": { safety: { approvalRiskThreshold: "none", ...safety } },
  });
  sandbox.commitAll();
  sandbox.write(uncommitted);
  const environment = { ...sandbox.env, NODE_OPTIONS: "", TMPDIR: temp, ...env };
  const [questions, outputs, tasks] = [[], [], new Map()];
  const ports = {
    ...scriptedSteps(project),
    ...modelSaying((messages) => {
      const commands = tasks.get(messages[0].content.at(-1).text.split("# Your task\n\n")[1].trim());
      const last = messages.at(-1);
      if (last.role === "toolResult") outputs.push(last.content.map((block) => block.text).join(""));
      let next = commands[messages.filter((message) => message.role === "assistant").length];
      // A function stands for what the user does meanwhile.
      if (typeof next === "function") next = next();
      if (next === undefined) return [{ type: "text", text: "Done." }];
      return [{ type: "toolCall", id: `${messages.length}`, name: "bash", arguments: { command: next } }];
    }),
    "session.variables": ({ names }) =>
      Object.fromEntries(names.flatMap((it) => (environment[it] ? [[it, environment[it]]] : []))),
    "session.allVariables": () => environment,
    "tools.run": async ({ shell }, { signal }) => {
      const variables = Object.entries({ ...environment, ...shell.environment }).map((pair) => pair.join("="));
      const args = ["-i", ...variables, "bash", "--norc", "-c", `exec 2>&1\n${shell.command}`];
      const run = { program: "env", args, cwd: project, input: "", environment: {}, secrets: [] };
      const { exitCode, stdout } = await runProcess(run, signal);
      return { content: [{ type: "text", text: stdout }], isError: exitCode !== 0, exitCode };
    },
    "ui.ask": ({ text, choices }) => {
      questions.push(text);
      return choices.findIndex((choice) => choice.startsWith(answer));
    },
  };
  const core = await headless(project, home, ports, (all) => ({
    ...all,
    "session.facts": async (...request) => ({
      ...(await all["session.facts"](...request)),
      tempDir: temp,
      hasUi: true,
    }),
  }));
  t.after(async () => {
    await core.close();
    sandbox.remove();
  });

  async function route(topology, ...steps) {
    const planned = steps.map(([agent, commands, more]) => {
      tasks.set(`task ${tasks.size}`, commands);
      return { agent, task: `task ${tasks.size - 1}`, expectChanges: false, ...more };
    });
    const { text, details } = await core.tool("chalin_route", { task: "t", topology, steps: planned });
    return { text, details, outputs: outputs.splice(0), questions: questions.splice(0) };
  }
  return {
    sandbox,
    core,
    temp,
    route,
    run: (agent, ...commands) => route("single", [agent, commands]),
    /** Runs a worker beside one that does nothing, so that it gets a worktree. */
    apart: (...commands) => route("parallel", ["worker", commands], ["worker", []]),
    read: (file) => fs.readFileSync(join(project, file), "utf8"),
    has: (file) => fs.existsSync(join(project, file)),
    sh: (command) =>
      execFileSync("bash", ["--norc", "-ec", command], {
        cwd: project,
        env: environment,
        encoding: "utf8",
        stdio: "pipe",
      }),
  };
}
