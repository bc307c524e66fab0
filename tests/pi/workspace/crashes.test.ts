// Writers on real git, with a Pi that dies at each record of their journal in turn.
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { filePorts } from "../../../js/pi/files.ts";
import { systemPorts } from "../../../js/pi/system.ts";
import { headless } from "../../../scripts/harness/headless.ts";
import { Sandbox } from "../../../scripts/harness/sandbox.ts";
import { modelSaying, scriptedSteps } from "../../../scripts/harness/scripted-steps.ts";

/** Both writers change one line, so the second meets the resolver. */
const REQUEST = {
  task: "t",
  topology: "parallel",
  steps: ["a", "b"].map((name) => ({
    agent: "worker",
    task: `$ echo ${name} | tee shared > ${name}`,
    verify: [`test -f ${name}`],
  })),
};

/** The simulations cut at these, and no file changes around them. */
const TALK = /"type":"(started|reply|call|checking|checked)"/;

function model(messages) {
  const command = messages[0].content.at(-1).text.split("# Your task\n\n$ ")[1] ?? "echo ab > shared";
  const isOpen = messages.length === 1 || JSON.stringify(messages.at(-1)).includes("outcome is unknown");
  return [
    isOpen
      ? { type: "toolCall", id: `${messages.length}`, name: "bash", arguments: { command } }
      : { type: "text", text: "Done." },
  ];
}

function project(t) {
  const sandbox = new Sandbox();
  t.after(() => sandbox.remove());
  sandbox.write({ shared: "old\n", "../home/.pi/chalin/config.json": { safety: { approvalRiskThreshold: "none" } } });
  sandbox.commitAll();
  return { sandbox, ports: { ...filePorts, ...systemPorts, ...scriptedSteps(sandbox.project), ...modelSaying(model) } };
}

/** Runs the route until the first record that `isFatal`, which is not written. Says whether there was one. */
async function runAndDie({ sandbox, ports }, isFatal) {
  const [death, open] = [new AbortController(), []];
  const mortal = ([name, port]) => [
    name,
    (input, { signal, pulse }) => {
      if (input?.mode === "append" && input.path.includes("/runs/") && isFatal(input.text)) death.abort();
      if (death.signal.aborted) return new Promise(() => {});
      const result = port(input, { signal: AbortSignal.any([signal, death.signal]), pulse });
      open.push(result);
      return result;
    },
  ];
  const dying = await headless(sandbox.project, sandbox.home, Object.fromEntries(Object.entries(ports).map(mortal)));
  await Promise.race([
    dying.tool("chalin_route", REQUEST),
    new Promise((died) => death.signal.addEventListener("abort", died)),
  ]);
  dying.stopTimers();
  await Promise.allSettled(open);
  return death.signal.aborted;
}

const files = (sandbox) =>
  ["a", "b", "shared"].map((name) => readFileSync(join(sandbox.project, name), "utf8")).join("");

test("parallel writers with a conflict end the same wherever their Pi dies", async (t) => {
  for (let fatal = 0; ; fatal++) {
    const [scene, records] = [project(t), []];
    const { sandbox, ports } = scene;
    // Lines are counted again only once the run has ended.
    const matters = (record) => !TALK.test(record) && !record.includes('"recounted"');
    if (!(await runAndDie(scene, (record) => matters(record) && records.push(record) > fatal)))
      return assert.ok(fatal > 15);
    const chalin = await headless(sandbox.project, sandbox.home, ports);
    const { text, details } = await chalin.tool("chalin_resume", {});
    const context = `${records.at(-1).slice(0, 200)}\n${text}`;
    assert.deepEqual(
      details.run?.steps.map((it) => [it.status, it.checksAfterMerge[0]?.status]),
      Array(2).fill(["complete", "passed"]),
      context,
    );
    assert.equal(files(sandbox), "a\nb\nab\n", context);
    assert.equal(sandbox.git("worktree", "list").trim().split("\n").length, 1, context);
    await chalin.command("undo");
    assert.equal(sandbox.git("status", "--porcelain"), "", context);
    await chalin.close();
  }
});

test("a writer whose worktree was deleted is told, and does its work again", async (t) => {
  const scene = project(t);
  const { sandbox, ports } = scene;
  await runAndDie(scene, (record) => record.includes('"merging"'));
  for (const line of sandbox.git("worktree", "list").trim().split("\n").slice(1))
    rmSync(line.split(" ")[0], { recursive: true });
  const again = modelSaying((messages) =>
    model(JSON.stringify(messages.at(-1)).includes("was lost") ? messages.slice(0, 1) : messages),
  );
  const chalin = await headless(sandbox.project, sandbox.home, { ...ports, ...again });
  assert.match(
    (await chalin.tool("chalin_resume", {})).text,
    /^Route complete.*The worktree of step-1 \(worker\) was gone/s,
  );
  assert.equal(files(sandbox), "a\nb\nab\n");
  await chalin.close();
});

test("a merge that was cut short halfway is completed, and undone whole", async (t) => {
  const scene = project(t);
  const { sandbox, ports } = scene;
  await runAndDie(scene, (record) => record.includes('"changed"'));
  rmSync(join(sandbox.project, "shared"));
  const chalin = await headless(sandbox.project, sandbox.home, ports);
  assert.match((await chalin.tool("chalin_resume", {})).text, /^Route complete/);
  assert.equal(files(sandbox), "a\nb\nab\n");
  await chalin.command("undo");
  assert.equal(sandbox.git("status", "--porcelain"), "");
  await chalin.close();
});

test("a writer in the background waits out a change of branch, a lost worktree and a file that the user keeps", async (t) => {
  const { sandbox, ports } = project(t);
  const meanwhile = async (input, request) => {
    sandbox.git("switch", "--quiet", "--force-create", "other");
    sandbox.write({ shared: "mine\n" });
    return ports["tools.run"](input, request);
  };
  const idleResolver = modelSaying((messages) =>
    JSON.stringify(messages[0]).includes("clashes") ? [{ type: "text", text: "Kept." }] : model(messages),
  );
  const chalin = await headless(sandbox.project, sandbox.home, { ...ports, ...idleResolver, "tools.run": meanwhile });
  const steps = [{ agent: "worker", task: "$ rm shared; echo b > b" }];
  await chalin.tool("chalin_route", { task: "t", topology: "single", steps, background: true });
  await chalin.settle();
  assert.match(await chalin.command("activity"), /begun on the branch main, and other is checked out now/);

  sandbox.git("switch", "--quiet", "main");
  rmSync(sandbox.git("worktree", "list").trim().split("\n")[1].split(" ")[0], { recursive: true });
  assert.match(await chalin.command("resume"), /clashes with the tree in shared/);
  assert.match(await chalin.command("resume keep mine"), /Route complete/);
  assert.equal(sandbox.git("status", "--porcelain"), " M shared\n?? b\n");
  await chalin.close();
});
