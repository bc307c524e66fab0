// The set-up that tests in real Pi share.
import assert from "node:assert/strict";
import { execFile, spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { isAlive } from "../../../js/pi/system.ts";
import { startModelServer, taskOf } from "../../../scripts/harness/model-server.ts";
import { builtInModel } from "../../../scripts/harness/models/catalog.ts";
import { PiProcess } from "../../../scripts/harness/pi-process.ts";
import { CHECKOUT, PI, Sandbox, WINDOWS } from "../../../scripts/harness/sandbox.ts";

export const APPROVED = ["--chalin-approve", "high"];
export const never = new Promise(() => {});
export const bash = (command, more = {}) => ({ calls: [["bash", { command, ...more }]] });
export const write = (path, content) => ({ calls: [["write", { path, content }]] });
export const step = (agent, task, more = {}) => ({ agent, task, expectChanges: false, ...more });
export const route = (topology, ...steps) => ({ task: "The goal", topology, steps });
export { taskOf };

/**
 * A project with a scripted model. A prompt that is JSON makes the primary agent call chalin_route
 * with it. `steps` has the replies of each step by its task: a list by turn, or a function.
 * `others` answers all other requests in place of that.
 *
 * With a `provider`, Pi is on that built-in provider's default model, or on `model`, with the
 * `contextWindow` if one is given. `also` names more built-in providers that the user has.
 */
export async function scene(t, steps = {}, others = undefined, { provider, model, contextWindow, also = [] } = {}) {
  const models = await Promise.all(
    provider ? [builtInModel(provider, model), ...also.map((name) => builtInModel(name))] : [],
  );
  if (contextWindow) models[0].contextWindow = contextWindow;
  const windows = contextWindow ? { [models[0].id]: contextWindow } : WINDOWS;
  const server = await startModelServer((request) => {
    const task = taskOf(request);
    if (task === undefined && others) return others(request);
    if (task === undefined) {
      const said = request.messages.filter((message) => message.role !== "system");
      // Word of an interrupted run follows the prompt.
      const prompt = request.last.startsWith("Run chalin-") ? said.at(-2).content : request.last;
      return request.turn === 0 && prompt.startsWith("{")
        ? { calls: [["chalin_route", JSON.parse(prompt)]] }
        : { text: "Noted." };
    }
    const replies = steps[task] ?? [];
    return (
      (typeof replies === "function" ? replies(request) : replies[request.turn]) ?? { text: `## Handoff\nDid ${task}.` }
    );
  }, windows);
  const sandbox = new Sandbox(server.url, models);
  const started = [];
  t.after(async () => {
    await Promise.all(started.map((pi) => pi.close()));
    server.close();
    sandbox.remove();
    assert.deepEqual(server.rejected, []);
  });

  return {
    sandbox,
    server,
    /** The built-in models as Pi's catalog has them: that of `provider`, then those of `also`. */
    models,
    read: (name) => readFileSync(join(sandbox.project, name), "utf8"),
    /** The requests of one step, or with no task those of the primary agent. */
    requests: (task?) => server.requests.filter((request) => taskOf(request) === task),
    pi({ args = [], extension = CHECKOUT, ...options } = {}) {
      const pi = new PiProcess(sandbox, {
        args: [...args, ...(extension ? ["--extension", extension] : [])],
        ...options,
      });
      started.push(pi);
      return Object.assign(pi, {
        route: async (request) => resultOf(await pi.prompt(JSON.stringify(request))),
        notices: () => pi.records.filter((record) => record.method === "notify").map((record) => record.message),
      });
    },
    /** Runs `pi` to its end, with no UI. */
    cli(args, env = {}, cwd = sandbox.project) {
      const running = promisify(execFile)(process.execPath, [PI, ...args], {
        cwd,
        env: { ...sandbox.env, ...env },
      });
      running.child.stdin.end();
      return running;
    },
  };
}

export function resultOf(records) {
  const { result, isError } = records.find(
    (record) => record.type === "tool_execution_end" && record.toolName === "chalin_route",
  );
  const { details } = result;
  return { text: result.content[0].text, details, isError, statuses: details?.run?.steps.map((it) => it.status) };
}

/** Waits for something that another process does. The test's own time-out ends a wait in vain. */
export async function until(t, check) {
  for (;;) {
    const value = await Promise.resolve()
      .then(check)
      .catch(() => undefined);
    if (value) return value;
    await sleep(20, undefined, { signal: t.signal });
  }
}

/** A long command that can be found from outside a sandbox, in which it has another process id. */
export function sleeper(t) {
  const command = `sleep 600.${randomInt(1e9)}`;
  const isRunning = () => spawnSync("pgrep", ["-fx", command]).status === 0;
  return {
    command,
    isRunning,
    untilRunning: () => until(t, isRunning),
    untilEnded: () => until(t, () => !isRunning()),
  };
}

export const untilDead = (t, pid) => until(t, () => !isAlive(pid));
