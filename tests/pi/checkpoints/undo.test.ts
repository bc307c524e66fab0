// Diff and undo of what the primary agent changes, in real Pi.
import assert from "node:assert/strict";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { bash, edit, prompted, write } from "../harness/prompts.ts";
import { route, until } from "../harness/scene.ts";

const LINES = "one\n.\n.\n.\nmine\n";
const FILES = { "a.txt": LINES, "b.txt": "b\r\n", ".gitignore": ".env\n*.log\nnode_modules\n", ".env": "KEY=1\n" };

for (const inGit of [true, false]) {
  test(`${inGit ? "with" : "without"} a repository, a prompt's edits and commands are undone, and the user's stay`, async (t) => {
    const { sandbox, start, read, path, lastRequest } = await prompted(t, FILES, { inGit });
    chmodSync(path(".env"), 0o600);
    const pi = start();
    await pi.ask("Tidy up", edit("a.txt", "one", "two"), write("new/c.txt", "c"), bash("mv b.txt d.txt; rm .env"));
    sandbox.write({ "a.txt": "two\n.\n.\n.\nmine, and more\n" });
    const diff = await pi.type("/chalin diff");
    assert.match(diff, /^The primary agent's changes for "Tidy up"/);
    assert.match(diff, /-one\n\+two/);
    assert.doesNotMatch(diff, /and more/);

    const tree = () => ["a.txt", "b.txt", "d.txt", "new/c.txt", ".env"].map(read);
    const changed = tree();
    await pi.type("/chalin undo");
    assert.deepEqual(tree(), ["one\n.\n.\n.\nmine, and more\n", "b\r\n", undefined, undefined, "KEY=1\n"]);
    assert.equal(statSync(path(".env")).mode & 0o777, 0o600);
    await pi.ask("And now?");
    assert.match(lastRequest(), /The user has taken back the primary agent's changes for \\"Tidy up/);
    await pi.close();

    const again = start();
    await again.type("/chalin undo");
    assert.deepEqual(tree(), changed);
    await again.type("/chalin undo new");
    assert.deepEqual(tree(), changed.with(3, undefined));
    assert.equal(existsSync(path(".pi-chalin")), false);
  });
}

test("a prompt that changes nothing leaves nothing, and reading starts no store", async (t) => {
  const { sandbox, start } = await prompted(t, FILES);
  const trees = join(sandbox.home, ".cache/chalin/trees");
  const pi = start();
  await pi.ask("Look", ["read", { path: "a.txt" }], bash("git status; grep -r one . | head"));
  assert.equal(existsSync(trees), false);
  await pi.ask("Try", bash("node -e 1"), edit("a.txt", "absent", "x"), bash("node -e 1 > /dev/null"));
  assert.match(await pi.type("/chalin diff"), /has changed a file/);
  assert.deepEqual(readdirSync(join(trees, readdirSync(trees)[0], "checkpoints")), []);
});

test("what cannot be pinned on a command is shown apart and stays, and an overlap changes nothing", async (t) => {
  const script = 'for (const it of ["b.txt", "run.log"]) require("fs").writeFileSync(it, "made")';
  const { sandbox, start, read } = await prompted(t, { ...FILES, "make.js": script });
  const pi = start();
  await pi.ask("Generate", bash("node make.js"), edit("a.txt", "one", "two"), write("c.txt", "c"));
  assert.match(await pi.type("/chalin diff"), /by it or by someone else: b.txt \(modified\)\./);
  sandbox.write({ "a.txt": LINES.replace("one", "three") });
  assert.match(await pi.type("/chalin undo"), /Nothing was changed.*overlap the lines that would go back in a.txt/s);
  assert.equal(read("c.txt"), "c");
  sandbox.write({ "a.txt": LINES.replace("one", "two") });
  assert.match(await pi.type("/chalin undo"), /may not be the agent's: b.txt/);
  assert.deepEqual(["a.txt", "b.txt", "c.txt"].map(read), [LINES, "made", undefined]);
  await pi.type("/chalin undo --all");
  assert.equal(read("b.txt"), "b\r\n");
});

test("a save of the very file is the user's, while a later part of the command runs or a dialog is open", async (t) => {
  const { sandbox, start, read, path } = await prompted(t, FILES);
  const save = (word) => sandbox.write({ "a.txt": read("a.txt").replace("mine", `mine ${word}`) });
  const wait = `node -e 'setInterval(() => require("fs").existsSync("../go") && process.exit(), 20)'`;
  const pi = start();
  const asking = pi.ask("Change and test", bash(`sed -i s/one/two/ a.txt && touch ../began && ${wait}`));
  await until(t, () => existsSync(path("../began")));
  // A person is slower than the samples.
  await sleep(1000);
  save("during");
  sandbox.write({ "../go": "" });
  await asking;
  await pi.type("/chalin undo");
  assert.equal(read("a.txt"), LINES.replace("mine", "mine during"));

  rmSync(path("../go"));
  const command = `sed -i s/b/B/ b.txt && touch ../again && ${wait}`;
  const askingAgain = pi.ask("Edit, change and test", edit("a.txt", "one", "two"), bash(command));
  await until(t, () => existsSync(path("../again")));
  save("again");
  sandbox.write({ "../go": "" });
  await askingAgain;
  await pi.type("/chalin undo");
  assert.deepEqual(["a.txt", "b.txt"].map(read), [LINES.replace("mine", "mine again during"), "b\r\n"]);

  for (const call of [edit("a.txt", "one", "ASK"), bash("sed -i s/one/ASK/ a.txt")]) {
    pi.user.answer = () => save("asked") ?? "Yes";
    await pi.ask("With consent", call);
    const saved = read("a.txt");
    await pi.type("/chalin undo");
    assert.equal(read("a.txt"), saved.replace("ASK", "one"));
  }
  pi.user.answer = () => save("refused") ?? "No";
  await pi.ask("Without consent", write("a.txt", "ASK"), bash("echo ASK > a.txt"));
  assert.match(await pi.type("/chalin diff"), /"With consent"/);
});

test("a save of a manifest during an install, or of a file that a running script names, stays", async (t) => {
  const manifest = `${JSON.stringify({ name: "app", version: "1.0.0", private: true }, null, 2)}\n`;
  const wait = `fs.writeFileSync("../began", ""); setInterval(() => fs.existsSync("../go") && process.exit(), 20)`;
  const { sandbox, start, read, path } = await prompted(t, {
    ...FILES,
    "package.json": manifest,
    "pad/package.json": { name: "pad", version: "1.0.0", scripts: { install: "node wait.js" } },
    "pad/wait.js": `const fs = require("fs"); process.chdir(".."); ${wait}`,
  });
  const pi = start();
  // The first command of a session may run before the project has been read.
  await pi.ask("Warm up", bash("node -e 1"));
  async function saveDuring(command, file, from, to) {
    for (const mark of ["../began", "../go"]) rmSync(path(mark), { force: true });
    const asking = pi.ask("Go", bash(command));
    await until(t, () => existsSync(path("../began")));
    // A person is slower than the samples.
    await sleep(1000);
    sandbox.write({ [file]: read(file).replace(from, to) });
    await sleep(1000);
    sandbox.write({ "../go": "" });
    await asking;
  }
  await saveDuring("npm install --offline --no-audit ./pad", "package.json", "app", "shop");
  assert.match(read("package.json"), /shop.*file:pad/s);
  assert.match(await pi.type("/chalin undo"), /The installed packages are as they were/);
  assert.deepEqual([read("package.json"), read("package-lock.json")], [manifest.replace("app", "shop"), undefined]);
  await pi.type("/chalin redo");
  assert.match(await pi.type("/chalin redo"), /nothing to bring back/);
  assert.match(read("package.json"), /shop.*file:pad/s);

  const replacing = `fs.writeFileSync("a.txt", fs.readFileSync("a.txt", "utf8").replace("one", "two"))`;
  await saveDuring(`node -e '${replacing}; ${wait}'`, "a.txt", "mine", "mine too");
  assert.match(await pi.type("/chalin diff"), /by it or by someone else: a.txt/);
  await pi.type("/chalin undo");
  assert.match(read("a.txt"), /mine too/);
});

test("calls of one reply and of a script are all covered, and a moved folder takes its packages back", async (t) => {
  const files = { ...FILES, "app/x.js": "x", "app/node_modules/p/i.js": "p" };
  const { sandbox, start, read } = await prompted(t, files);
  const pi = start({ args: ["--tools", "read,edit,write,bash,codemode"] });
  const together = [
    edit("a.txt", "one", "two"),
    edit("a.txt", "mine", "its"),
    bash("echo 1 >> b.txt"),
    bash("touch e"),
  ];
  const code = 'await tools.write({ path: "f", content: "f" }); await tools.bash({ command: "echo g > g" });';
  await pi.ask("All at once", together, ["codemode", { code }], bash("mv app server"));
  assert.deepEqual(["a.txt", "e", "g", "server/x.js"].map(read), ["two\n.\n.\n.\nits\n", "", "g\n", "x"]);
  await pi.type("/chalin undo");
  assert.equal(sandbox.git("status", "--porcelain"), "");
  assert.equal(read("app/node_modules/p/i.js"), "p");
});

test("many edits of one file in one reply are all undone", async (t) => {
  const words = [..."abcdefgh"];
  const { sandbox, start } = await prompted(t, { "a.txt": words.join("\n") });
  const pi = start();
  await pi.ask(
    "Shout",
    words.map((word) => edit("a.txt", word, word.toUpperCase())),
  );
  await pi.type("/chalin undo");
  assert.equal(sandbox.git("status", "--porcelain"), "");
});

test("the latest change is meant, whoever made it, and a prompt's route goes with it", async (t) => {
  const steps = { first: [{ calls: [write("r1", "1")] }], second: [{ calls: [edit("a.txt", "two", "three")] }] };
  const { start, read } = await prompted(t, FILES, { steps });
  const pi = start();
  await pi.ask("By hand", write("h", "h"));
  await pi.ask("By a route", ["chalin_route", route("single", { agent: "worker", task: "first" })]);
  const [run] = (await pi.type("/chalin diff")).match(/(?<=^Run )chalin-[\w-]+/);
  const second = ["chalin_route", route("single", { agent: "worker", task: "second" })];
  await pi.ask("Both", edit("a.txt", "one", "two"), second, edit("a.txt", "three", "four"));
  assert.match(await pi.type("/chalin diff"), /for "Both", with those of run chalin-.*-one\n\+four/s);
  await pi.type("/chalin undo");
  assert.deepEqual(["a.txt", "r1", "h"].map(read), [LINES, "1", "h"]);
  await pi.type(`/chalin undo ${run}`);
  assert.deepEqual(["a.txt", "r1", "h"].map(read), [LINES, undefined, "h"]);
});

test("the primary agent shows and undoes a change, and an undo asks the user", async (t) => {
  const { start, read } = await prompted(t, FILES);
  const changes = (action, more = {}) => ["chalin_changes", { action, ...more }];
  const pi = start();
  await pi.ask("Earlier", write("c.txt", "c"));
  await pi.ask("Later", edit("a.txt", "one", "two"), bash("echo OTHER=hidden >> .env"));
  const [shown, declined] = await pi.ask("Take it back", changes("show"), changes("undo"));
  assert.match(shown, /"Later".*\.env.*\+two.*: "Earlier" \(c.txt\)/s);
  assert.doesNotMatch(shown, /hidden/);
  assert.match(declined, /declined/);
  assert.match(pi.asked.at(-1), /Take back the primary agent's changes for "Later".*\.env, a\.txt/s);
  assert.match(read("a.txt"), /two/);

  pi.user.answer = (_title, choices) => choices.at(-1);
  const [earlier] = shown.match(/prompt-\w+(?=: "Earlier")/);
  const results = await pi.ask("Do", changes("undo"), changes("undo"), changes("undo", { change: earlier }));
  assert.match(results[1], /nothing to take back/);
  assert.deepEqual(["a.txt", "c.txt"].map(read), [LINES, undefined]);
  await pi.ask("No, redo", changes("redo", { paths: ["a.txt"] }));
  assert.deepEqual(["a.txt", ".env"].map(read), [LINES.replace("one", "two"), "KEY=1\n"]);
});

test("in the home folder, edits and the files that a command names are covered, and the rest is said", async (t) => {
  const { sandbox, start } = await prompted(t, { "../home/a.txt": LINES, "../home/old/b.txt": "b" }, { inGit: false });
  const read = (file) => readFileSync(join(sandbox.home, file), "utf8");
  const pi = start({ cwd: sandbox.home });
  await pi.ask("At home", edit("a.txt", "one", "two"), bash("rm -r old"), bash("node -e 1"));
  assert.match(
    await pi.type("/chalin undo"),
    /`node -e 1` is covered only in the files that it names, because the home/,
  );
  assert.deepEqual(["a.txt", "old/b.txt"].map(read), [LINES, "b"]);
});

test("a command during which Pi was killed is named, and what came before it is undone", async (t) => {
  const { start, read, path } = await prompted(t, FILES);
  const pi = start();
  const command = "touch began; while kill -0 $PPID; do sleep 0.05; done";
  const asking = pi.ask("Killed", write("c.txt", "c"), bash(command)).catch(() => {});
  await until(t, () => existsSync(path("began")));
  pi.child.kill("SIGKILL");
  await asking;
  assert.match(await start().type("/chalin undo"), /`touch began.* has not ended, and is not covered/);
  assert.deepEqual(["c.txt", "began"].map(read), [undefined, ""]);
});

test("no call fails for the lack of a cache, and the setting switches checkpoints off", async (t) => {
  const { sandbox, start, read, requests } = await prompted(t, { ...FILES, "../home/.cache": "a file" });
  const pi = start();
  await pi.ask("Change", edit("a.txt", "one", "two"), bash("echo c > c.txt"));
  assert.deepEqual([read("c.txt"), pi.notices().filter((it) => /may not be undone/.test(it)).length], ["c\n", 1]);

  sandbox.write({ "../home/.pi/chalin/config.json": { features: { checkpoints: false } } });
  const off = start({ env: { XDG_CACHE_HOME: join(sandbox.root, "cache") } });
  await off.ask("Change again", bash("echo d > c.txt"));
  assert.match(await off.type("/chalin rewind 1"), /switched off/);
  assert.deepEqual(
    [existsSync(join(sandbox.root, "cache")), requests().at(-1).tools.includes("chalin_changes")],
    [false, false],
  );
});

test("cleaning keeps the store while a checkpoint needs it", async (t) => {
  const { sandbox, start, read } = await prompted(t, FILES);
  const pi = start();
  await pi.ask("Change", bash("echo 1 >> a.txt"));
  assert.match(await pi.type("/chalin diff"), /a.txt/);
  assert.match(await pi.type("/chalin clean --yes"), /nothing to remove/);
  assert.match(await pi.type("/chalin clean 0 --yes"), /Removed 1 checkpoint, the stored versions/);
  assert.deepEqual(readdirSync(join(sandbox.home, ".cache/chalin/trees")), []);
  await pi.ask("Change more", bash("echo 2 >> a.txt"));
  await pi.type("/chalin undo");
  assert.equal(read("a.txt"), `${LINES}1\n`);
  assert.match(await pi.type("/chalin rewind 2"), /Nothing was changed.*"Change" is gone from Chalin's cache/s);
});

test("over the cache's limit, the oldest checkpoints lose their undo, and the latest keeps it", async (t) => {
  const { sandbox, start, read } = await prompted(t, FILES);
  const cache = join(sandbox.home, ".cache/chalin");
  const earlier = start();
  await earlier.ask("First", write("a.txt", "first\n"));
  const id = sandbox.git("hash-object", "a.txt").trim();
  await earlier.ask("Second", write("a.txt", "second\n"));
  await earlier.close();
  const object = join(
    cache,
    "trees",
    readdirSync(join(cache, "trees"))[0],
    "store/objects",
    id.slice(0, 2),
    id.slice(2),
  );
  chmodSync(object, 0o600);
  truncateSync(object, 3 * 2 ** 30);
  rmSync(join(cache, "pruned-at"), { force: true });

  const pi = start({ args: ["--continue"] });
  await pi.ask("Third", write("a.txt", "third\n"));
  await until(t, () => !existsSync(object));
  await pi.type("/chalin undo");
  assert.equal(read("a.txt"), "second\n");
  assert.match(await pi.type("/chalin rewind 2"), /Nothing was changed.*"Second".*cache/s);
  assert.equal(read("a.txt"), "second\n");
});
