// A real git project whose steps follow a script, without Pi.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { filePorts } from "../../../js/pi/files.ts";
import { systemPorts } from "../../../js/pi/system.ts";
import { headless } from "../../../scripts/harness/headless.ts";
import { Sandbox } from "../../../scripts/harness/sandbox.ts";
import { modelSaying, scriptedSteps } from "../../../scripts/harness/scripted-steps.ts";

const textOf = (message) => message.content.map((block) => block.text ?? "").join("");

/**
 * `play` gets what a step was last told, and gives `$ <command>` to run, or its answer. After a command, a step
 * says what that printed and ends. `heard` has all that steps were told.
 */
export async function team(t, files, play, config = {}) {
  const sandbox = new Sandbox();
  sandbox.write({
    "../home/.pi/chalin/config.json": { safety: { approvalRiskThreshold: "none" }, ...config },
    ...files,
  });
  sandbox.commitAll();
  const heard = [];
  const model = modelSaying((messages) => {
    const last = messages.at(-1);
    if (last.role === "toolResult" && !textOf(last).includes("outcome is unknown")) {
      return [{ type: "text", text: `${textOf(last)}\nStep: done` }];
    }
    const opening = textOf(messages[0]);
    const told = textOf(messages.findLast((it) => it.role === "user"));
    heard.push(told);
    const attempt = Number(opening.match(/You are attempt (\d)/)?.[1]);
    const reply = play({ told, task: opening.split("# Your task\n\n")[1].trim(), attempt, isFirst: told === opening });
    if (!reply.startsWith("$ ")) return [{ type: "text", text: reply }];
    return [{ type: "toolCall", id: `${messages.length}`, name: "bash", arguments: { command: reply.slice(2) } }];
  });
  const ports = { ...filePorts, ...systemPorts, ...scriptedSteps(sandbox.project), ...model };
  const open = (own = ports, wrap = undefined) => headless(sandbox.project, sandbox.home, own, wrap);
  const chalin = await open();
  t.after(() => chalin.close().then(() => sandbox.remove()));
  const path = (name) => join(sandbox.project, name);
  return {
    sandbox,
    ports,
    open,
    heard,
    command: chalin.command,
    route: (steps, more = {}) => chalin.tool("chalin_route", { task: "t", topology: "chain", steps, ...more }),
    resume: () => chalin.tool("chalin_resume", {}),
    read: (name) => (existsSync(path(name)) ? readFileSync(path(name), "utf8") : undefined),
    worktrees: () => sandbox.git("worktree", "list").trim().split("\n").length - 1,
  };
}

/** Runs a route in a Pi that dies in place of writing a journal's line. Says whether it came to that. */
export async function diesAt(isFatal, { ports, open }, request) {
  const [death, pending] = [new AbortController(), []];
  const mortal = ([name, port]) => [
    name,
    (input, { signal, pulse }) => {
      if (input?.mode === "append" && isFatal(input.text)) death.abort();
      if (death.signal.aborted) return new Promise(() => {});
      pending.push(port(input, { signal: AbortSignal.any([signal, death.signal]), pulse }));
      return pending.at(-1);
    },
  ];
  const dying = await open(Object.fromEntries(Object.entries(ports).map(mortal)));
  await Promise.race([
    dying.tool("chalin_route", request),
    new Promise((died) => death.signal.addEventListener("abort", died)),
  ]);
  dying.stopTimers();
  await Promise.allSettled(pending);
  return death.signal.aborted;
}
