// A full route on real git, with one of its requests to the host failing. By default a few are tried,
// and with CHALIN_FAILURES=all each in turn. A pattern such as `journal.* breaks` selects some.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { headless } from "../../../scripts/harness/headless.ts";
import { Sandbox } from "../../../scripts/harness/sandbox.ts";
import { modelSaying, scriptedSteps } from "../../../scripts/harness/scripted-steps.ts";
import { contents, gitState } from "../harness/trees.ts";

/**
 * `fails` does nothing and reports an error. `fails late` does its work first, as a process that is
 * killed at its end. `breaks` fails, and so does every later request to that port.
 */
type Way = "fails" | "fails late" | "breaks";
/** The `nth` request of its kind, counted from 1. */
type Fault = [kind: string, nth: number, way: Way];

const USERS_WORK = { "shared.txt": "start\n", "notes.txt": "committed\nunsaved\n", "draft.txt": "untracked\n" };
const WRITERS = ["left", "right", "last"];
const writes = (id: string, more = "") => ({ id, agent: "worker", task: `$ echo ${id} > ${id}.txt${more}` });
/** A reader whose command is refused, two writers in worktrees whose work clashes, a check, and a writer in the main tree. */
const ROUTE = {
  task: "Change it",
  topology: "dag",
  needsMemory: true,
  steps: [
    { id: "look", agent: "scout", task: "$ cat shared.txt" },
    { ...writes("left", " && echo left > shared.txt"), after: ["look"], verify: ["cat left.txt"] },
    { ...writes("right", " && echo right > shared.txt"), after: ["look"] },
    { ...writes("last"), after: ["left", "right"] },
  ],
};

/** It runs its command whenever it is spoken to, and claims success whatever came of that. */
const model = modelSaying((messages) => {
  const task = messages[0].content.at(-1).text.split("# Your task\n\n$ ")[1];
  const command = task ?? "echo both > shared.txt";
  const candidates = task?.startsWith("cat")
    ? "\n## Memory Candidates\n- tooling: shared.txt is read by both halves."
    : "";
  return messages.at(-1).role === "user"
    ? [{ type: "toolCall", id: String(messages.length), name: "bash", arguments: { command } }]
    : [{ type: "text", text: `## Handoff\nDone.${candidates}` }];
});

function kindOf(port: string, input): string {
  if (port === "process.run") {
    const words = input.args.filter((word, at) => !word.startsWith("-") && input.args[at - 1] !== "-c");
    const detail = words[0] === "worktree" ? words[1] : ["-m", "-u"].find((flag) => input.args.includes(flag));
    return ["git", words[0], detail].join(" ").trim();
  }
  const event = port === "files.write" && input.path.includes("/runs/") && input.text.match(/"event":{"type":"(\w+)"/);
  return event ? `journal ${event[1]}` : port;
}

/** Watches the requests, and makes one go wrong. */
function saboteur(fault?: Fault) {
  const [counts, open] = [new Map<string, number>(), new Set<{ kind: string }>()];
  const state = { counts, open, hasStruck: false, brokenPort: "", wrote: new Set<string>() };
  const serve = async (name: string, port, input, request) => {
    const entry = { kind: kindOf(name, input) };
    counts.set(entry.kind, (counts.get(entry.kind) ?? 0) + 1);
    const way = fault?.[0] === entry.kind && fault[1] === counts.get(entry.kind) ? fault[2] : undefined;
    state.hasStruck ||= way !== undefined;
    if (way === "breaks") state.brokenPort = name;
    if (way === "fails" || state.brokenPort === name) throw new Error("EIO: injected");
    open.add(entry);
    request.signal.addEventListener("abort", () => open.delete(entry));
    try {
      const output = await port(input, request);
      if (name === "tools.run") state.wrote.add(input.shell?.command.match(/echo (\w+) > \1/)?.[1]);
      if (way) throw new Error("EIO: injected");
      return output;
    } finally {
      open.delete(entry);
    }
  };
  const wrap = (ports) =>
    Object.fromEntries(
      Object.entries(ports).map(([name, port]) => [name, (input, request) => serve(name, port, input, request)]),
    );
  return { state, wrap };
}

function project(): Sandbox {
  const sandbox = new Sandbox();
  const config = { safety: { approvalRiskThreshold: "none" } };
  sandbox.write({ "../home/.pi/chalin/config.json": config, "shared.txt": "start\n", "notes.txt": "committed\n" });
  sandbox.commitAll();
  sandbox.write(USERS_WORK);
  return sandbox;
}

const everything = (sandbox: Sandbox) => fs.readdirSync(sandbox.root, { recursive: true }) as string[];

/** Those that git lists, and those that only have a folder. */
function worktrees(sandbox: Sandbox): string[] {
  const listed = [...sandbox.git("worktree", "list", "--porcelain").matchAll(/^worktree (.*)/gm)].slice(1);
  const folders = everything(sandbox).filter((path) => /\.cache\/.*\/worktrees\/[^/.]+$/.test(path));
  return [...new Set([...listed.map((line) => line[1]), ...folders.map((path) => join(sandbox.root, path))])];
}

/** Runs the route with the fault, and then a sound Pi resumes and undoes it. Gives what was requested. */
async function suffer(fault?: Fault) {
  const sandbox = project();
  const [start, git, { state, wrap }] = [contents(sandbox.project), gitState(sandbox), saboteur(fault)];
  const ports = { ...scriptedSteps(sandbox.project), ...model };
  const cores = await Promise.all([wrap, undefined].map((it) => headless(sandbox.project, sandbox.home, ports, it)));
  const has = (id: string, tree = sandbox.project) => fs.existsSync(join(tree, `${id}.txt`));
  let story = "";
  const check = (holds: unknown, rule: string) => assert.ok(holds, `${rule}\n${story}`);
  try {
    const { text, details } = await cores[0]
      .tool("chalin_route", ROUTE)
      .catch((error) => ({ text: error.message, details: {} }));
    story = text;
    const [tree, run] = [contents(sandbox.project), details.run];
    check(!text.includes("internal error"), "the module does not trap");
    await new Promise(setImmediate);
    check(state.open.size === 0, `no process, timer or lock is left: ${[...state.open].map((it) => it.kind)}`);
    const litter = everything(sandbox).filter((path) => path.endsWith(".lock"));
    check(litter.length === 0, `no lock is on disk: ${litter}`);
    check(
      tree["notes.txt"] === start["notes.txt"] && tree["draft.txt"] === start["draft.txt"],
      "the user's work stays",
    );
    check(!tree["shared.txt"].includes("<<<<<<<"), "no marker reaches the tree");
    assert.deepEqual(gitState(sandbox), git, story);
    if (!run) {
      // Without its config, the gate asks.
      check(/injected|needs approval/.test(text), "a route that does not start says why");
      assert.deepEqual([tree, worktrees(sandbox)], [start, []], story);
      return state;
    }

    const kept = worktrees(sandbox);
    const isNamed = (folder: string) => text.replaceAll("~", sandbox.home).includes(folder);
    check(kept.every(isNamed), `each worktree that is left is named: ${kept}`);
    const holdsWork = (folder: string) => WRITERS.some((id) => has(id, folder));
    const wasUnreadable = /No patch could be saved|not fully recorded/.test(text) || state.brokenPort;
    check(kept.every(holdsWork) || wasUnreadable, `a worktree is left only for its work: ${kept}`);
    const changed = text.match(/^Files changed.*/m)?.[0] ?? "";
    const isUnsure = changed.includes("could not be compared");
    for (const { id, status } of run.steps.filter((step) => WRITERS.includes(step.id))) {
      check(has(id) || status !== "complete", `${id} is complete only with its work in the tree`);
      check(has(id) === changed.includes(`${id}.txt`) || isUnsure, `the result tells whether ${id} changed the tree`);
      check(!state.wrote.has(id) || has(id) || kept.some((it) => has(id, it)), `the work of ${id} is not lost`);
    }
    // A call that fails is told to its model, and this one does not try again.
    check(
      run.status === "complete" || /injected|changed no file|left that open/.test(text),
      "a run that is not complete says why",
    );

    const stored = await cores[1].command("activity");
    story += `\n\n${stored}`;
    const isRecorded = !text.includes("not fully recorded");
    check(stored.startsWith(`Run ${run.id}: ${run.status},`) || !isRecorded, "the journal agrees with the result");
    if (!stored.includes(`${run.id}: complete`)) {
      const resumed = await cores[1].tool("chalin_resume", { answer: "Go on." });
      story += `\n\n${resumed.text}`;
      check(resumed.details.run?.status === "complete", "a resume completes it");
      check(worktrees(sandbox).length === 0, "a resume leaves no worktree");
    }
    check(
      WRITERS.every((id) => has(id)),
      "all is done",
    );
    const undone = await cores[1].command("undo");
    story += `\n\n${undone}`;
    if (!/not undone|not covered/.test(undone)) assert.deepEqual(contents(sandbox.project), start, story);
    return state;
  } finally {
    await Promise.all(cores.map((core) => core.close()));
    sandbox.remove();
  }
}

/** Each of these has once ended in a false state, or left something behind. */
const FOUND: Fault[] = [
  ["journal changed", 1, "fails"],
  ["journal changed", 3, "fails"],
  ["journal ended", 2, "fails"],
  ["journal merging", 1, "fails"],
  ["git worktree add", 1, "fails late"],
  ["git update-index", 9, "fails"],
  ["git clean", 1, "fails"],
  ["git read-tree -m", 1, "breaks"],
];

/** Every request fails. Of each kind the first and the last also fail late, and break their port. */
function everyFault(counts: Map<string, number>): Fault[] {
  return [...counts].flatMap(([kind, count]) => {
    const each = Array.from({ length: count }, (_, at) => at + 1);
    const ends = [...new Set([1, each.length])];
    const faults = (way: Way, nths: number[]) => nths.map((nth): Fault => [kind, nth, way]);
    return [...faults("fails late", ends), ...faults("breaks", ends), ...faults("fails", each)];
  });
}

test("a route ends in a true state whichever request fails", async (t) => {
  const wanted = process.env.CHALIN_FAILURES;
  const isWanted = (fault: Fault) => wanted === "all" || new RegExp(wanted).test(fault.join(" "));
  for (const fault of wanted ? everyFault((await suffer()).counts).filter(isWanted) : FOUND) {
    await t.test(fault.join(" "), async (t) => {
      const { hasStruck } = await suffer(fault);
      if (wanted && !hasStruck) t.skip("this run made fewer such requests");
      else assert.ok(hasStruck, "the route makes no such request");
    });
  }
});
