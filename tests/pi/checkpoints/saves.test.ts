// The user saves the very file that a running command may write. Undo keeps the save, and without one it undoes all.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { chmodSync, existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { session } from "../harness/loopless.ts";
import { until } from "../harness/scene.ts";
import { team } from "../harness/team.ts";

const CODE = "let a=1\n.\n.\n.\nmine\n.\n.\n";
const SAVED = CODE.replace("mine", "mine=too");
/** Each command stops here once, for the user. */
const WAIT = "sh wait.sh";
const PROGRAMS = {
  "wait.sh": "touch ../waits; until [ -e ../go ]; do sleep 0.02; done",
  prettier: `${WAIT}; sed -i 's/ *= */ = /' src/a.js`,
  black: "sed -i 's/a=/a = /' src/a.js",
  lint: `sed -i s/let/const/ src/a.js; ${WAIT}`,
  report: `echo 1; ${WAIT}; echo 2`,
  silent: `${WAIT}; echo 2`,
};
const EDIT = "sed -i s/1/2/ src/a.js";
const script = (body) => `node -e 'const wait = () => child_process.execSync("${WAIT}"); ${body}'`;
const rewrite = (text) => `fs.writeFileSync("src/a.js", fs.readFileSync("src/a.js", "utf8").replace("1", ${text}))`;

/** With `overlaps`, the command's change cannot be taken out from under the save. With `isIdle`, it makes none. */
const CASES = {
  "a formatter formats the save": { command: "./prettier --write src/a.js" },
  "a formatter finds a file that was changed before": { earlier: EDIT, command: "./prettier --write ." },
  "a formatter finds a file that nothing names": { command: "./prettier --write .", overlaps: true },
  "a formatter, before a slow part": { earlier: EDIT, command: `./black . && ${WAIT}` },
  "sed finds a file that nothing names": {
    command: `{ ${WAIT}; ls src/*; } | xargs sed -i s/let/var/`,
    overlaps: true,
  },
  "two edits, before a slow part": { command: `${EDIT} && sed -i s/let/too/ src/a.js && ${WAIT}` },
  "a script makes the file, before a slow part": {
    command: `node -e 'fs.writeFileSync("lib.js", "mine")' && ${WAIT}`,
    file: "lib.js",
    saves: (text) => `${text} too`,
    overlaps: true,
  },
  "a fixer": { command: "./lint --fix src/a.js" },
  "sed behind xargs": { earlier: EDIT, command: `{ ${WAIT}; echo src/a.js; } | xargs sed -i s/let/var/` },
  "output is appended": { command: "./report >> src/a.js" },
  "the appended file is replaced": {
    command: "./report >> src/a.js",
    saves: (text) => `${text}too\n`,
    renames: true,
    overlaps: true,
  },
  "output fills the file": { command: "./report > src/a.js", saves: () => SAVED, overlaps: true },
  "output comes only at the end": { command: "./silent > src/a.js", saves: () => SAVED, overlaps: true },
  "a script does not write": { command: script(`wait(); if (!process.pid) ${rewrite(2)}`), isIdle: true },
  "a script writes its own words": { command: script(`${rewrite('"one"')}; wait()`) },
  "a script computes its change": { command: script(`wait(); ${rewrite("6 * 7")}`), overlaps: true },
  "git checks out, and its hook takes time": { earlier: EDIT, command: "git checkout -q other", hook: WAIT },
  "git checks out, before a slow part": { command: `git checkout -q changed && ${WAIT}`, overlaps: true },
  "git stashes the save": { earlier: EDIT, command: `${WAIT}; git stash -q; git stash pop -q` },
  "a copy is skipped": { command: `${WAIT}; false && cp lint src/a.js`, isIdle: true },
  "the file was removed": { command: `rm src/a.js && ${WAIT}`, saves: () => SAVED, overlaps: true },
  "its folder was moved": { command: `mv src lib && ${WAIT}`, file: "lib/a.js", overlaps: true },
};

const shell = promisify(execFile);
const RUNNERS = {
  "a step": (pi, _cwd, commands) =>
    pi.route({ agent: "worker", task: `$ ${commands.join("; sleep 0; ")}`, expectChanges: false }),
  async "the primary agent"(pi, cwd, commands) {
    for (const command of commands) {
      await pi.call("bash", { command }, () => shell("bash", ["--norc", "-c", command], { cwd }).catch(() => {}));
      await pi.settle();
    }
  },
};

async function project(t) {
  const files = { ...PROGRAMS, "src/a.js": CODE };
  const { sandbox, ports, open, read } = await team(t, files, ({ task, isFirst }) => (isFirst ? task : "Done."));
  const path = (name) => join(sandbox.project, name);
  for (const name of Object.keys(PROGRAMS)) chmodSync(path(name), 0o755);
  sandbox.git("commit", "-qam", "Programs");
  sandbox.git("branch", "other");
  sandbox.git("checkout", "-qb", "changed");
  sandbox.write({ "src/a.js": CODE.replace("let", "var") });
  sandbox.git("commit", "-qam", "Change");
  sandbox.git("checkout", "-q", "main");
  const pi = await session(ports, open);
  t.after(() => pi.close());
  // The first command of a session may run before the project has been read.
  await pi.prompt("Warm up");
  await pi.call("bash", { command: "node -e 1" }, () => {});
  await pi.settle();
  return { sandbox, pi, path, read };
}

/** Lets a sample be taken, and then waits until a change no longer comes with the start or the end of the command. */
const aWhile = () => sleep(60).then(() => sleep(260));

async function attempt(t, { sandbox, pi, path, read }, run, scene, isSaved) {
  const { earlier, command, hook, file = "src/a.js", saves = (text) => text.replace("mine", "mine=too") } = scene;
  for (const name of ["../waits", "../go", ".git/hooks/post-checkout"]) rmSync(path(name), { force: true });
  sandbox.git("checkout", "-qf", "main");
  sandbox.git("clean", "-qfd", "lib", "lib.js");
  if (hook) writeFileSync(path(".git/hooks/post-checkout"), `#!/bin/sh\n${hook}`, { mode: 0o755 });

  await pi.prompt("Work");
  const running = run(pi, sandbox.project, earlier ? [earlier, command] : [command]);
  await until(t, () => existsSync(path("../waits")));
  await aWhile();
  if (isSaved) {
    writeFileSync(path(scene.renames ? "../saving" : file), saves(read(file)));
    if (scene.renames) renameSync(path("../saving"), path(file));
    await aWhile();
  }
  sandbox.write({ "../go": "" });
  await running;
  const told = await pi.command("undo");
  if (!isSaved) return assert.equal(read("src/a.js"), CODE, told);
  if (scene.overlaps) return assert.match(read(file) ?? read("src/a.js"), /too/, told);
  assert.equal(read(file), SAVED, told);
  const toldOfAll = await pi.command("undo --all");
  assert.equal(read("src/a.js"), CODE, toldOfAll);
}

describe("a save while a command runs", { concurrency: true }, () => {
  for (const [who, run] of Object.entries(RUNNERS)) {
    test(who, { concurrency: false }, async (t) => {
      const world = await project(t);
      for (const [name, scene] of Object.entries(CASES)) {
        await t.test(name, (t) => attempt(t, world, run, scene, true));
        if (!scene.isIdle) await t.test(`${name}, and nobody saves`, (t) => attempt(t, world, run, scene, false));
      }
    });
  }
});
