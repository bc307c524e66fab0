// The approval, the interview and the picker, in real Pi in a real terminal.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { startModelServer } from "../../../scripts/harness/model-server.ts";
import { CHECKOUT, Sandbox, WINDOWS } from "../../../scripts/harness/sandbox.ts";
import { Terminal } from "../../../scripts/harness/terminal.ts";
import { toSvg } from "../../../scripts/screenshots/render.ts";
import { route, step, taskOf, until, write } from "../harness/scene.ts";

/** The primary agent answers any prompt with this call. Each step writes a file. */
async function terminalScene(t, call, options = {}, beforeStep = async (_task) => {}) {
  const results = [];
  const server = await startModelServer(async (request) => {
    if (taskOf(request) !== undefined) {
      await beforeStep(taskOf(request));
      return request.turn === 0 ? write("made.txt", "made") : { text: "## Handoff\nDone." };
    }
    if (request.turn === 0 && !request.last.includes("background has ended")) return { calls: [call] };
    results.push(request.last);
    return { text: "Noted." };
  }, WINDOWS);
  const sandbox = new Sandbox(server.url);
  const starting = Terminal.start(sandbox, options);
  t.after(async () => {
    await starting.then((terminal) => terminal.close()).catch(() => {});
    server.close();
    sandbox.remove();
  });
  return { terminal: await starting, sandbox, result: () => until(t, () => results.shift()) };
}

const oneWriter = ["chalin_route", { ...route("single", step("worker", "Make the file")), risk: "high" }];

test("what the user was typing does not answer an approval, and a choice does", async (t) => {
  const { terminal, sandbox, result } = await terminalScene(t, oneWriter);
  terminal.submit("Go");
  const screen = await terminal.waitFor("→ Approve once");
  assert.match(screen, /! Run this route\? 1 step, high risk.*Risk +high, says the primary agent; worker can change/s);
  assert.match(toSvg(terminal.capture()), /font-weight="bold">Run this route/);

  terminal.press("y", "e", "s", "Enter");
  await terminal.waitFor("→ Approve once");
  terminal.press("Down", "Down", "Enter");
  assert.match(await result(), /declined/);
  assert.ok(!existsSync(join(sandbox.project, "made.txt")));

  await terminal.waitFor("Noted.");
  terminal.submit("Go on");
  await terminal.waitFor("→ Approve once");
  terminal.press("Enter");
  await result();
  assert.ok(existsSync(join(sandbox.project, "made.txt")));
});

test("a task is edited at the approval, and a route is declined with a reason", async (t) => {
  const tasks = [];
  const { terminal, result } = await terminalScene(t, oneWriter, {}, async (task) => void tasks.push(task));
  const choose = async (shown, downs) => {
    await terminal.waitFor(shown);
    terminal.press(...Array(downs).fill("Down"), "Enter");
  };
  terminal.submit("Go");
  await choose("→ Approve once", 4);
  await choose("→ Back to the approval", 1);
  await terminal.waitFor("The task of step-1");
  terminal.submit(" twice");
  await choose(/Make the file twice.*→ Back to the approval/s, 0);
  await choose(/Make the file twice.*→ Approve once/s, 0);
  assert.match(await result(), /gave step-1 this task: "Make the file twice"/);
  assert.equal(tasks[0], "Make the file twice");

  await terminal.waitFor("Noted.");
  terminal.submit("Again");
  await choose("→ Approve once", 3);
  await terminal.waitFor("What should the primary agent know?");
  terminal.submit("Not on Fridays");
  assert.match(await result(), /said: "Not on Fridays"/);
});

test("ctrl+b sends a run to the background, where escape does not stop it", async (t) => {
  const mayGoOn = Promise.withResolvers();
  const args = ["--chalin-approve", "high"];
  const { terminal, sandbox, result } = await terminalScene(t, oneWriter, { args }, () => mayGoOn.promise);
  terminal.submit("Go");
  await terminal.waitFor("ctrl+b background");
  terminal.press("C-b");
  assert.match(await result(), /to the background.*change no file/);
  await terminal.waitFor(/Noted\..*background +The goal/s);
  terminal.press("Escape");
  mayGoOn.resolve(undefined);
  assert.match(await result(), /background has ended.*Route complete/s);
  assert.ok(existsSync(join(sandbox.project, "made.txt")));
});

test("a tall approval scrolls in a small terminal, with its choices in sight", async (t) => {
  const steps = [1, 2, 3, 4, 5, 6].map((n) => step("worker", `${"将这个模块整理好 ".repeat(6)}end of ${n}`));
  const call = ["chalin_route", { ...route("chain", ...steps), risk: "high" }];
  const { terminal, result } = await terminalScene(t, call, { columns: 50 });
  terminal.submit("Go");
  assert.match(await terminal.waitFor("→ Approve once"), /Run this route\?.*↓ lines 1–.*Decline.*esc cancel/s);
  terminal.press("NPage");
  await terminal.waitFor("↑↓ lines");
  terminal.press("End");
  assert.match(await terminal.waitFor("↑ lines"), /Run this route\?.*Decline/s);
  assert.doesNotMatch(await terminal.resize(160, 50), /lines \d+–/);
  terminal.press("Escape");
  assert.match(await result(), /declined/);
});

const interview = [
  "chalin_interview",
  {
    task: "Add sign-in",
    reason: "These change the design.",
    questions: [
      { question: "Which method?", choices: [{ label: "Cookies" }, { label: "JWT", recommended: true }] },
      { question: "How long?", choices: [{ label: "An hour" }, { label: "A day" }], allowCustom: false },
    ],
  },
];

test("the interview starts on the recommended choice, goes back, and takes typed answers", async (t) => {
  const { terminal, result } = await terminalScene(t, interview);
  terminal.submit("Go");
  assert.match(await terminal.waitFor("→ JWT (recommended)"), /○ How long\?/);
  terminal.press("Enter");
  await terminal.waitFor(/✓ Which method\? +JWT/);
  terminal.press("Escape");
  await terminal.waitFor("→ JWT (recommended) ✓");
  terminal.type("Passkeys 🔑");
  terminal.press("Enter", "Down", "Enter");
  assert.match(await result(), /Which method\? → Passkeys 🔑\n- How long\? → A day/);

  await terminal.waitFor("Noted.");
  terminal.submit("Again");
  await terminal.waitFor("→ JWT (recommended)");
  terminal.press("Up", "Enter", "C-c");
  assert.match(await result(), /Which method\? → Cookies\n- Not answered: How long\?/);
});

test("the picker narrows as the user types, and shows a description whole at 50 columns", async (t) => {
  const { terminal, sandbox } = await terminalScene(t, oneWriter, { columns: 50 });
  const description = "Looks after the wiring of the old mill, and knows where the fuses are";
  sandbox.write({ "../home/.pi/agent/agents/sparky.md": `---\nname: sparky\ndescription: ${description}\n---\nHi.` });
  terminal.submit("/agent");
  await terminal.waitFor("type to search");
  terminal.type("fuses");
  const screen = await terminal.waitFor(/→ +sparky/);
  assert.ok(screen.replace(/\s+/g, " ").includes(description), screen);
  terminal.press("Enter");
  await terminal.waitUntilGone("enter choose");
  await terminal.waitFor("sparky");
});

for (const mode of ["fullscreen", "regular"])
  test(`a panel fits below a widget, and has the keyboard again after each dialog (${mode})`, async (t) => {
    const args = ["--tui-mode", mode, "--extension", join(CHECKOUT, "tests/pi/fixtures/panel.ts")];
    const { terminal } = await terminalScene(t, oneWriter, { columns: 50, args });
    terminal.submit("/records");
    assert.match(await terminal.waitFor("About 0"), /widget 1.*widget 6.*Top › Records.*esc back\n─{50}\n.*main/s);
    terminal.press("End", "PPage", "Home", "Down", "Enter");
    await terminal.waitFor("→ Yes");
    terminal.press("Enter");
    for (const [title, ...keys] of [["Which?"], ["Name?", "x"], ["Text?", "s"]]) {
      await terminal.waitFor(title);
      terminal.press(...keys, "Enter");
    }
    await terminal.waitFor(/Got 0,0,x,drafts.*→ ✓ 記録 🎉 1 /s);
    terminal.press("NPage");
    await terminal.waitFor(/→ ○ 記録/);
    await terminal.resize(160, 40);
    await terminal.waitFor(/│ About \d/);
    terminal.press("Escape");
    await terminal.waitUntilGone("Records");
  });
