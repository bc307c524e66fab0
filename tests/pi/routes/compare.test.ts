// `/chalin compare` on real git: in real Pi, and then without it.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { filePorts } from "../../../js/pi/files.ts";
import { systemPorts } from "../../../js/pi/system.ts";
import { headless } from "../../../scripts/harness/headless.ts";
import { Sandbox } from "../../../scripts/harness/sandbox.ts";
import { scriptedSteps } from "../../../scripts/harness/scripted-steps.ts";
import { bash, scene } from "../harness/scene.ts";

const CHECK = "sh tests/a.test";
const FILES = { "code.txt": "broken\n", "AGENTS.md": "Be brief.\n", "tests/a.test": "grep -q fixed code.txt\n" };
const FIX = "echo fixed > code.txt";
const LOOK = "cat code.txt draft.txt; ls; git log --all --format=%s; git diff; git tag";
const WORKER = { id: "fix", agent: "worker", task: "mend", verify: [CHECK] };
const textOf = (message) => message.content.map((block) => block.text ?? "").join("");
const rowOf = (result, name) => result.match(new RegExp(`^${name} {2,}(.*)$`, "m"))[1].split(/ {2,}/);
const runOf = (result, name) => result.match(new RegExp(`^. ${name}: (\\S+)$`, "m"))[1];

/** Each step runs the command that `script.play` gives for its request, and then says that it is done. */
async function project(t, { files = {}, config = {}, hasUi = true } = {}) {
  const sandbox = new Sandbox();
  const settings = { safety: { approvalRiskThreshold: "none" }, ...config };
  sandbox.write({ "../home/.pi/chalin/config.json": settings, ...FILES, ...files });
  sandbox.commitAll();
  const read = (name) => fs.readFileSync(join(sandbox.project, name), "utf8");
  const scripted = scriptedSteps(sandbox.project);
  const { current } = await scripted["models.list"]();
  const script = { play: (_) => FIX, answer: "Compare", tokens: (_) => 100 };
  const [requests, questions] = [[], []];
  const ports = {
    ...filePorts,
    ...systemPorts,
    ...scripted,
    "session.conversation": () => ({
      userMessage: "",
      contextFiles: [{ path: join(sandbox.project, "AGENTS.md"), content: read("AGENTS.md") }],
    }),
    "models.list": () => ({
      available: [current, { ...current, id: "other", name: "other" }],
      current,
      thinking: "off",
    }),
    async "models.complete"(input) {
      const opening = textOf(input.messages[0]);
      const request = {
        whole: JSON.stringify(input),
        isPlain: input.systemPrompt.startsWith("You are a coding assistant"),
        task: opening.split("# Your task\n\n")[1].trim(),
        attempt: opening.match(/You are attempt (\d)/)?.[1],
        printed: input.messages.at(-1).role === "toolResult" ? textOf(input.messages.at(-1)) : undefined,
      };
      requests.push(request);
      const command = input.messages.length === 1 ? await script.play(request) : undefined;
      const call = command && { name: "bash", arguments: { command } };
      const answer = "Done.\n\n## Memory Candidates\n- The mending of code.txt takes one word.\n\nVerdict: approve";
      const content = [call ? { type: "toolCall", id: "1", ...call } : { type: "text", text: answer }];
      const tokens = script.tokens(request);
      const usage = { input: tokens, totalTokens: tokens };
      const message = { role: "assistant", content, stopReason: "stop", usage };
      return { message, status: 200, retryAfter: null, transient: false, overflow: false };
    },
    "ui.ask": ({ text, choices }) => {
      questions.push(text);
      return choices.indexOf(script.answer);
    },
  };
  const open = (own = ports, more = {}) =>
    headless(sandbox.project, sandbox.home, own, (all) => ({
      ...all,
      "session.facts": async (...request) => ({ ...(await all["session.facts"](...request)), hasUi, ...more }),
    }));
  const chalin = await open();
  t.after(() => chalin.close().then(() => sandbox.remove()));
  const inHome = (part) => fs.readdirSync(sandbox.home, { recursive: true }).filter((name) => part.test(name));
  return {
    ...{ sandbox, script, requests, questions, read, ports, open, chalin },
    command: chalin.command,
    async route(steps = [WORKER], more = {}) {
      const { details } = await chalin.tool("chalin_route", { task: "Mend it", topology: "chain", steps, ...more });
      requests.length = 0;
      return details.run.id;
    },
    journal: (id) => join(sandbox.home, inHome(new RegExp(`${id}\\.jsonl$`))[0]),
    worktrees: () => inHome(/worktrees\/[^/.]+$/),
    /** All of the user's that a comparison must leave alone. */
    state: () => [
      ...["status --porcelain", "diff", "ls-files --stage", "for-each-ref", "worktree list"].map((command) =>
        sandbox.git(...command.split(" ")),
      ),
      read("code.txt"),
    ],
  };
}

test("in Pi, a contender's tools and git work in its copy, even by the path of the user's project", async (t) => {
  const steps = {};
  const { sandbox, pi, requests, read } = await scene(t, steps);
  sandbox.write(FILES);
  sandbox.commitAll();
  const reading = { calls: [["read", { path: join(sandbox.project, "code.txt") }]] };
  steps.mend = [reading, bash(`${FIX}; git add code.txt; git status --short`)];
  const session = pi({ answer: (_, options) => options[0] });
  await session.route({ task: "mend", topology: "single", steps: [WORKER] });
  await session.prompt("/chalin compare");
  const result = session.notices().at(-1);
  for (const name of ["plain agent", "route"])
    assert.deepEqual(rowOf(result, name).slice(0, 2), ["done", "1/1"], result);
  const results = (turn) => requests("mend").flatMap((request) => (request.turn === turn ? request.last.trim() : []));
  assert.deepEqual([results(1), results(2)], [Array(3).fill("broken"), Array(3).fill("M  code.txt")]);
  assert.equal(read("code.txt"), "fixed\n");
});

test("every contender starts where the run did, learns nothing of it, and leaves nothing behind", async (t) => {
  const { sandbox, script, route, command, requests, questions, state, read, worktrees, chalin } = await project(t);
  sandbox.git("tag", "before");
  sandbox.write({ "draft.txt": "the draft of then\n" });
  const steps = [{ agent: "reviewer", task: "look" }, WORKER, { agent: "reviewer", task: "judge" }];
  script.play = ({ task }) => (task === "mend" ? `${FIX}; echo ANSWER >> code.txt` : undefined);
  const id = await route(steps, { featureId: "mending" });
  sandbox.write({ "draft.txt": "ANSWER\n", "AGENTS.md": "ANSWER\n", "ANSWER.txt": "" });
  sandbox.git("add", "-A");
  sandbox.git("-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-m", "ANSWER");
  sandbox.git("tag", "ANSWER");
  sandbox.write({ "staged.txt": "ANSWER\n" });
  sandbox.git("add", "staged.txt");
  const [before, memory] = [state(), await command("memory review")];

  script.play = ({ task, isPlain }) => {
    if (isPlain) return `${LOOK}; echo true > tests/a.test; echo RIVAL > rival.txt`;
    return { look: LOOK, mend: `${LOOK}; ${FIX}` }[task];
  };
  const result = await command("compare scripted/other other scripted/main");

  assert.equal(questions.length, 1);
  assert.match(questions[0], /3 contenders.*10,000,000 tokens in all, and 3,333,333 tokens for each/s);
  assert.match(questions[0], /plain agent · scripted\/main.*route on scripted\/other · scripted\/other.*sh tests/s);
  assert.deepEqual(rowOf(result, "plain agent").slice(0, 4), ["done, by edited tests", "1/1", "2", "200"], result);
  assert.deepEqual(rowOf(result, "route").slice(0, 4), ["done", "1/1", "0", "500"]);
  assert.deepEqual(rowOf(result, "route on scripted/other").slice(0, 3), ["done", "1/1", "0"]);
  assert.match(result, /Doubt: it changed or deleted existing tests.*This is one sample/s);
  const seen = requests.flatMap((request) => request.printed ?? []);
  assert.equal(seen.length, 5);
  for (const printed of seen) assert.match(printed, /^broken\nthe draft of then\n.*before\n$/s);
  for (const { whole, isPlain } of requests) {
    assert.doesNotMatch(whole, isPlain ? /ANSWER|How this step works|chalin_memory/ : /ANSWER|RIVAL|chalin_memory/);
    assert.match(whole, /Be brief/);
  }
  assert.equal(requests.filter(({ whole }) => whole.includes('"model":"other"')).length, 5);
  assert.deepEqual([state(), worktrees(), await command("memory review")], [before, [], memory]);

  const plain = runOf(result, "plain agent");
  assert.match(await command(`diff ${plain}`), /not in your tree.*\+RIVAL/s);
  assert.match(await command("cost"), new RegExp(`${plain}: \\S+ 200 tokens`));
  assert.match(await command(`apply ${plain}`), /never enters your files/);
  assert.match(await command(`compare ${plain}`), new RegExp(`itself a part of a comparison. Name ${id}`));
  assert.match(await command("apply"), /No recent run holds changes/);
  assert.doesNotMatch(`${await chalin.prompt("Hello")} ${await command("activity")}`, /-vs/);
  assert.match(await command(`activity ${plain}`), /complete.*in its own copy: .*rival\.txt/s);
  assert.match(await command("diff"), /\+ANSWER/);
  await command("undo");
  assert.equal(read("code.txt"), "broken\n");
});

test("the picker among attempts does not read today's files either", async (t) => {
  const { script, route, command, requests, worktrees } = await project(t);
  script.play = ({ attempt }) => (attempt ? `echo fixed ${attempt} > code.txt` : undefined);
  await route([{ ...WORKER, attempts: 2 }]);
  const paths = [];
  const play = script.play;
  script.play = (request) => play(request) ?? (request.isPlain ? FIX : void paths.push(request.whole));
  const result = await command("compare");
  assert.deepEqual(rowOf(result, "route").slice(0, 2), ["done", "1/1"], result);
  assert.match(paths[0], /working in \S+\/worktrees\//);
  assert.deepEqual([requests.length, worktrees()], [7, []]);
});

test("a plain agent is not sent back, and a contender that uses up its share is cut, not failed", async (t) => {
  const { script, route, command, requests, questions, worktrees } = await project(t, {
    config: { budget: { maxTokens: 200_000 } },
  });
  await route();
  script.play = () => "echo wrong > code.txt";
  script.tokens = ({ isPlain }) => (isPlain ? 100 : 99_000);
  const result = await command("compare");
  assert.deepEqual(rowOf(result, "plain agent").slice(0, 2), ["failed", "0/1"], result);
  assert.deepEqual(rowOf(result, "route").slice(0, 4), ["cut by budget", "–", "–", "99,000"]);
  assert.deepEqual([requests.length, questions.length, worktrees()], [3, 1, []]);
  assert.match(await command("resume"), /No recent run is paused/);
  assert.match(await command(`resume ${runOf(result, "route")}`), /a part of a comparison/);
  assert.doesNotMatch(await command("clean 0 --yes"), /Kept/);
});

test("checks that were never run count neither way, and the diff of failed work does not say that it is empty", async (t) => {
  const { script, route, command } = await project(t);
  await route();
  script.play = ({ isPlain }) => (isPlain ? undefined : "echo wrong > code.txt");
  const result = await command("compare");
  assert.deepEqual(rowOf(result, "plain agent").slice(0, 3), ["failed", "–", "–"], result);
  assert.match(result, /The plain agent's first answer was final/);
  assert.match(await command(`diff ${runOf(result, "route")}`), /None of this work was merged.*\+wrong/s);
});

test("in a terminal it leaves the input free, and a stop reports what is there", async (t) => {
  const { script, route, open, ports, state, worktrees } = await project(t);
  await route();
  const before = state();
  const terminal = await open(ports, { commandsHoldInput: true });
  t.after(() => terminal.close());
  const routeIsAtWork = new Promise((resolve) => {
    script.play = ({ isPlain }) => (isPlain ? FIX : new Promise(() => resolve()));
  });
  await terminal.command("compare other");
  await routeIsAtWork;
  const stopped = await terminal.command("stop");
  await terminal.settle();
  const result = `${stopped}\n${await terminal.command("stop")}`;
  assert.match(result, /stopped the comparison.*Nothing is running/s);
  const ends = ["plain agent", "route", "route on other"].map((name) => rowOf(result, name)[0]);
  assert.deepEqual([ends, state(), worktrees()], [["done", "stopped", "not started"], before, []]);
  assert.equal(await terminal.prompt("Go on"), undefined);
});

test("a Pi that dies in a comparison leaves only a folder in the cache, which a clean-up removes", async (t) => {
  const { route, open, ports, command, state, worktrees, chalin } = await project(t, { hasUi: false });
  const id = await route();
  const before = state();
  const [death, pending] = [new AbortController(), []];
  const mortal = ([name, port]) => [
    name,
    (input, { signal, pulse }) => {
      if (input?.mode === "append" && input.text.includes('"type":"checked"')) death.abort();
      if (death.signal.aborted) return new Promise(() => {});
      pending.push(port(input, { signal: AbortSignal.any([signal, death.signal]), pulse }));
      return pending.at(-1);
    },
  ];
  const dying = await open(Object.fromEntries(Object.entries(ports).map(mortal)));
  await Promise.race([dying.command("compare"), new Promise((died) => death.signal.addEventListener("abort", died))]);
  dying.stopTimers();
  await Promise.allSettled(pending);
  assert.deepEqual([state(), worktrees().length], [before, 1]);
  assert.equal(await chalin.prompt("Go on"), undefined);
  assert.match(await command("diff"), new RegExp(id));
  await command("clean --yes");
  assert.deepEqual(worktrees(), []);
});

test("what cannot be repeated fairly is refused with the cause, before anything is paid", async (t) => {
  const { sandbox, script, route, command, requests, journal, questions } = await project(t, {
    files: { ".gitignore": "local.txt\n", "local.txt": "old\n" },
  });
  const refuses = async (typed, cause) => {
    assert.match(await command(`compare ${typed}`), cause);
    assert.deepEqual(requests, []);
  };
  await refuses("", /No recent run that can change files/);
  await refuses("chalin-none", /There is no run "chalin-none"/);
  script.play = () => undefined;
  await refuses(await route([{ agent: "scout", task: "look" }]), /its steps only read/);

  script.play = () => `${FIX}; echo new > local.txt`;
  sandbox.write({ "borrowed.txt": "only in the index\n" });
  sandbox.git("add", "borrowed.txt");
  const id = await route();
  await refuses(`${id} scripted/othr`, /"scripted\/othr" is no model.*scripted\/other/);
  await refuses(id, /would start with its changes to local\.txt, which git ignores/);
  await command(`undo ${id} local.txt`);
  script.answer = "Decline";
  await refuses(id, /Nothing was started/);
  assert.match(questions.at(-1), /What git ignores is taken as it is today: local\.txt/);

  sandbox.git("rm", "-qf", "borrowed.txt");
  sandbox.git("prune", "--expire=now");
  await refuses(id, /neither git nor Chalin's cache still has 1 of its files/);

  const released = fs.readFileSync(new URL("../../sim/routes/fixtures/first-release.jsonl", import.meta.url));
  fs.writeFileSync(journal(id), released);
  await refuses(id, /the version that stored it did not record the tree/);
});
