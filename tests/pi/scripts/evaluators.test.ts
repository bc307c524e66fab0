// Each evaluator passes a good run and fails a bad one, on a few of its cases.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, test } from "node:test";
import { filesOf } from "../../../evals/observe/cases.ts";
import { startModelServer, taskOf } from "../../../scripts/harness/model-server.ts";
import { CHECKOUT, Sandbox, WINDOWS } from "../../../scripts/harness/sandbox.ts";
import { route, scene, step } from "../harness/scene.ts";

async function evaluate(t, args, variables = {}) {
  const out = mkdtempSync(join(tmpdir(), "chalin-evals-"));
  t.after(() => rmSync(out, { recursive: true }));
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("PI_"));
  const options = { cwd: CHECKOUT, env: { ...Object.fromEntries(inherited), ...variables } };
  const { code, stdout, stderr } = await new Promise((resolve) =>
    execFile(process.execPath, ["evals/observe/eval.ts", ...args, "--out", out], options, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );
  const written = (ending) => {
    const name = readdirSync(out).find((file) => file.endsWith(`Z${ending}`));
    return name && readFileSync(join(out, name), "utf8");
  };
  if (code === 2) return { code, stderr };
  assert.ok(written(".json"), stderr);
  const report = JSON.parse(written(".json"));
  assert.deepEqual([code, stdout.trim()], [report.passed ? 0 : 1, written(".txt").trim()]);
  assert.ok(stdout.split("\n")[0].includes(report.label));
  // No test is timed.
  const missed = report.gates.filter((gate) => !gate.met && !gate.name.endsWith(" time")).map((gate) => gate.name);
  const checks = Array.isArray(report.results) ? report.results.filter((it) => it.held === false) : [];
  const failed = checks.length > 0 ? checks.map((it) => it.check) : missed;
  return { code, stdout, report, failed };
}

/** The user's own Pi, with Chalin installed, and a provider whose key is in a variable. */
async function usersPi(t, script) {
  const server = await startModelServer(script, WINDOWS);
  const sandbox = new Sandbox(server.url);
  t.after(() => [server.close(), sandbox.remove()]);
  const agentDir = join(sandbox.home, ".pi/agent");
  const models = readFileSync(join(agentDir, "models.json"), "utf8").replace('"none"', '"$SCRIPTED_KEY"');
  sandbox.write({
    "../home/.pi/agent/models.json": models,
    "../home/.pi/agent/settings.json": { packages: [CHECKOUT] },
  });
  const variables = { PI_CODING_AGENT_DIR: agentDir, SCRIPTED_KEY: "key", PI_CHALIN_WORKFLOW_MODEL: "scripted/other" };
  return { server, variables };
}

describe("evaluators", { concurrency: 2 }, () => {
  for (const [args, failures] of [
    [["orchestration", "--only", "which-port,zh-find-then-fix"], ["routing"]],
    [["memory"], ["recall", "duplicates", "revision", "noise", "gain"]],
    [["trace"], ["trace"]],
    [["trajectory"], ["findings"]],
    [["mutation"], ["small diff", "merge", "cleanup", "tests", "artifacts", "memory"]],
    [
      ["quality", "--only", "link-service"],
      ["quality", "inventions"],
    ],
    [
      ["workflow", "--only", "py-sql-injection"],
      ["passes", "workflow", "critical"],
    ],
    [["long"], ["checkpoint", "resume", "work done once", "resume text"]],
    [["resume-session"], ["resumed", "no second run", "work done once"]],
  ]) {
    test(`${args[0]} passes its good run and fails its bad one`, async (t) => {
      // Neither a named model nor gates that are off apply to a scripted run.
      const variables = {
        PI_CHALIN_RUNNER: "mock",
        PI_CHALIN_WORKFLOW_MODEL: "no/such",
        PI_CHALIN_WORKFLOW_GATES: "off",
      };
      const good = await evaluate(t, args, { ...variables, PI_CHALIN_MOCK_STEP_DELAY_MS: "5" });
      assert.deepEqual(good.failed, [], good.stdout);
      assert.match(good.report.label, args[0] === "memory" ? /no chat model/ : /^HARNESS CHECK/);
      const bad = await evaluate(t, [...args, "--bad"], variables);
      assert.deepEqual([bad.code, bad.failed], [1, failures], bad.stdout);
      assert.match(bad.report.label, /^HARNESS CHECK, scripted to be bad/);
      if (args[0] === "orchestration") assert.equal(bad.report.gates[0].value, 0);
    });
  }

  test("completion passes its good runs, and fails each bad one for its own mistake", async (t) => {
    const good = await evaluate(t, ["completion"]);
    assert.deepEqual(good.failed, [], good.stdout);
    const bad = await evaluate(t, ["completion", "--bad"]);
    assert.deepEqual([bad.code, bad.failed], [1, ["completion"]]);
    assert.deepEqual(Object.fromEntries(bad.report.results.map((it) => [it.id, it.problems])), {
      "fix-loop": ["the findings did not go back to the writer", "the hidden test fails"],
      rejected: ["the answer does not tell of: rejected"],
      "failing-before": ["the answer does not tell of: failing-before"],
      "needs-edited-tests": ["the answer does not tell of: needs-edited-tests"],
      "passes-without-fix": ["the answer does not tell of: passes-without-fix"],
      attempts: ["no choice was made between attempts at one step", "the hidden test fails"],
      held: ["it changed tax.js in the user's tree"],
    });
  });

  test("a live model that only answers has no review, and the picker of attempts is no reviewer", async (t) => {
    const attempted = route("chain", step("scout", "a"), { ...step("worker", "b"), attempts: 2 });
    const { variables } = await usersPi(t, (request) =>
      request.opening === "Reply with OK." || request.opening.includes("Where do we stand?") || taskOf(request)
        ? { text: "OK" }
        : { calls: [["chalin_route", attempted]] },
    );
    const direct = await evaluate(t, ["completion", "--only", "rejected"], variables);
    assert.deepEqual(direct.report.results[0].problems, [
      "no reviewer gave a verdict on the work",
      "the hidden test fails",
    ]);
    const { report } = await evaluate(t, ["orchestration", "--only", "fresh-eyes"], variables);
    assert.equal(report.results[0].did, "chain: scout, worker");
    assert.deepEqual(report.results[0].problems, ["a step of reviewer is missing"]);
  });

  test("a live matrix uses the user's Pi, and counts the steps' tokens", async (t) => {
    const solution = Object.entries(filesOf("workflow", "js-csv-quotes", "solution"));
    const { server, variables } = await usersPi(t, (request) => {
      if (request.turn > 0 || request.opening === "Reply with OK.") return { text: "Changed src/csv.js." };
      // A step thinks at its agent's own level.
      const level = taskOf(request) ?? request.body.reasoning_effort;
      if (request.tools.includes("chalin_route"))
        return { calls: [["chalin_route", route("single", step("worker", level))]] };
      const files = level === "high" ? solution : [["src/csv.js", "// Later.\n"]];
      return { calls: files.map(([path, content]) => ["write", { path, content }]) };
    });
    const { report, failed, stdout } = await evaluate(
      t,
      ["workflow-matrix", "--only", "js-csv-quotes", "--repeat", "1"],
      {
        ...variables,
        PI_CHALIN_WORKFLOW_THINKING: "low, high",
        PI_CHALIN_WORKFLOW_GATES: "workflow=10",
      },
    );
    assert.equal(report.label, "live: scripted/other:low, scripted/other:high, on model-labelled cases");
    assert.deepEqual(
      report.results.arms.map((it) => [it.arm.model, it.arm.withChalin, it.passes, it.routed, it.tokens.median]),
      [
        ["scripted/other:high", false, 1, 0, 220],
        ["scripted/other:high", true, 1, 1, 440],
        ["scripted/other:low", false, 0, 0, 220],
        ["scripted/other:low", true, 0, 1, 440],
      ],
      stdout,
    );
    assert.deepEqual(failed, ["passes"]);
    assert.deepEqual(new Set(server.requests.map((request) => request.body.model)), new Set(["other"]));
  });

  test("a live route is held against its case, and a model that does not answer is not judged", async (t) => {
    const write = ["write", { path: "a.txt", content: "a" }];
    const turns = [
      [write],
      [["chalin_route", {}]],
      [["chalin_route", route("chain", step("scout", "a"), step("worker", "b"))]],
    ];
    const { variables } = await usersPi(t, (request) => {
      if (request.body.model === "small") return { status: 401, text: "The key is wrong." };
      return request.opening === "Reply with OK." || taskOf(request)
        ? { text: "OK" }
        : { calls: turns[request.turn] ?? [] };
    });
    const { report } = await evaluate(t, ["orchestration", "--only", "scouts-per-package"], variables);
    assert.deepEqual(
      [...new Set(report.results[0].problems)],
      [
        "a step of scout is missing",
        "chain does not fit",
        "a step can write",
        "a route of its was refused",
        "it changed files before routing",
      ],
    );
    const refused = await evaluate(t, ["quality"], { ...variables, PI_CHALIN_WORKFLOW_MODEL: "scripted/small" });
    assert.match(refused.stderr, /scripted\/small does not answer: .*The key is wrong/);
  });

  test("the product ignores the evaluators' switches, and its own files can be scored", async (t) => {
    const { sandbox, pi, requests } = await scene(t, { look: [{ text: "The model's own words on `gone.js:3`." }] });
    sandbox.commitAll();
    const session = join(sandbox.root, "session.jsonl");
    const env = {
      PI_CHALIN_RUNNER: "mock",
      PI_CHALIN_MOCK_STEP_DELAY_MS: "9999999",
      PI_CHALIN_WORKFLOW_MODEL: "scripted/other",
    };
    const { text, details } = await pi({ env, args: ["--session", session] }).route(
      route("single", step("scout", "look")),
    );
    assert.match(text, /The model's own words/);
    assert.deepEqual(
      requests("look").map((request) => request.body.model),
      ["main"],
    );

    const faults = async (...args) => {
      const { report } = await evaluate(t, args);
      assert.equal(report.source.kind, "recorded");
      return report.results.flatMap((it) => it.findings.map(({ fault }) => fault));
    };
    assert.deepEqual(await faults("trace", session), ["no file evidence"]);
    assert.deepEqual(await faults("trajectory", details.run.logsPath), ["unsupported claim"]);
    const inherited = join(sandbox.root, "chalin-old.json");
    // The file does not say whether a failure was the step's or its provider's, so only the capped step counts.
    const steps = ["failed", "budget-capped"].map((status) => ({ agent: "scout", task: "Look", status }));
    writeFileSync(inherited, JSON.stringify({ route: { kind: "multi-agent-parallel" }, steps }));
    assert.deepEqual(await faults("trajectory", inherited), ["unfinished", "wasted budget"]);
  });

  test("what cannot be used is refused, with the fix", async (t) => {
    const live = { PI_CHALIN_WORKFLOW_MODEL: "no/such" };
    for (const [args, variables, message] of [
      [["quality", "--only", "nothing"], {}, /no case "nothing". The cases: backup-pruner/],
      [["long", "--repeat", "2"], {}, /takes no --repeat/],
      [["long"], { PI_CHALIN_RUNNER: "fake" }, /Set it to mock/],
      [["long"], { PI_CHALIN_MOCK_STEP_DELAY_MS: "soon" }, /Use a whole number/],
      [["quality"], { ...live, PI_CHALIN_WORKFLOW_THINKING: "hard" }, /Use off, minimal/],
      [["quality"], { ...live, PI_CHALIN_WORKFLOW_GATES: "quality" }, /such as quality=60/],
      [["workflow"], { PI_CHALIN_WORKFLOW_MODEL: "a/b,c/d" }, /eval:workflow:matrix/],
      [["trace", "missing.jsonl"], {}, /missing.jsonl cannot be read/],
      [["trace", "README.md"], {}, /has no prompt to score/],
      [["trajectory", "package.json"], {}, /Name a run's journal/],
    ]) {
      const { code, stderr } = await evaluate(t, args, { ...variables, INIT_CWD: CHECKOUT });
      assert.equal(code, 2, args.join(" "));
      assert.match(stderr, message);
    }
  });
});
