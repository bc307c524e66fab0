// What is a lone writer's and what is the user's, on real git without Pi.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { headless } from "../../../scripts/harness/headless.ts";
import { Sandbox } from "../../../scripts/harness/sandbox.ts";
import { modelSaying, scriptedSteps } from "../../../scripts/harness/scripted-steps.ts";
import { contents } from "../harness/trees.ts";

const IDENTITY = "-c user.name=Chalin -c user.email=chalin@example.com";
const LARGE = 65 << 20;

/** `hooks.during` is what the user does while a command runs, and `hooks.answer` the label that they pick. */
async function project(t, files, hooks = {}) {
  const sandbox = new Sandbox();
  sandbox.write({ "../home/.pi/chalin/config.json": { safety: { approvalRiskThreshold: "none" } }, ...files });
  sandbox.commitAll();
  const questions = [];
  const start = () =>
    headless(sandbox.project, sandbox.home, { ...scriptedSteps(sandbox.project), ...hooks.ports }, (ports) => ({
      ...ports,
      "session.facts": async (...request) => ({ ...(await ports["session.facts"](...request)), hasUi: true }),
      "ui.ask": ({ text, choices }) => {
        questions.push(text);
        return choices.findIndex((choice) => choice.startsWith(hooks.answer ?? "Refuse"));
      },
      "tools.run": async (...request) => {
        const output = await ports["tools.run"](...request);
        hooks.during?.();
        return output;
      },
      "process.run": (...request) => hooks.onProcess?.(request[0]) ?? ports["process.run"](...request),
    }));
  const core = await start();
  t.after(() => core.close().then(() => sandbox.remove()));
  const path = (name) => join(sandbox.project, name);
  return {
    sandbox,
    questions,
    start,
    command: core.command,
    read: (name) => (fs.existsSync(path(name)) ? fs.readFileSync(path(name), "utf8") : undefined),
    makeLarge(name) {
      sandbox.write({ [name]: "" });
      fs.truncateSync(path(name), LARGE);
    },
    sizeOf: (name) => fs.statSync(path(name), { throwIfNoEntry: false })?.size,
    dryRun: () =>
      core.tool("chalin_route", {
        task: "t",
        topology: "single",
        dryRun: true,
        steps: [{ agent: "worker", task: "t" }],
      }),
    async run(...commands) {
      const steps = commands.map((command) => ({ agent: "worker", task: `$ ${command}` }));
      const { text, details } = await core.tool("chalin_route", { task: "t", topology: "chain", steps });
      const names = (files) => files.map((file) => file.path);
      return {
        text,
        status: details.run.status,
        own: names(details.run.changedFiles),
        apart: names(details.run.unpinnedFiles),
      };
    },
  };
}

const TESTED = {
  "package.json": { scripts: { test: "node check.js" } },
  "check.js": "// notes.md new.md",
  "notes.md": "old\n",
};

test("what the user saves while a command runs is not the step's, and stays unless they pick it", async (t) => {
  const hooks = {};
  const { sandbox, run, command, read } = await project(t, { ...TESTED, "a.txt": "a\n" }, hooks);
  for (const long of ["npm test", "cat notes.md > /dev/null; mkdir -p . && npm test", "node -e 0 notes.md"]) {
    hooks.during = () => sandbox.write({ "notes.md": long, "new.md": long });
    const { status, own, apart, text } = await run(long);
    assert.deepEqual([status, own, apart], ["failed", [], ["new.md", "notes.md"]], text);
    assert.match(text, /with \/chalin diff \S+, and take it back with \/chalin undo \S+ <paths>/);
    assert.match(await command("undo"), /nothing in the tree to take back.*These keep changes.*new\.md, notes\.md/s);
    assert.deepEqual([read("notes.md"), read("new.md")], [long, long]);
    await command("undo --all");
    assert.deepEqual([read("notes.md"), read("new.md")], ["old\n", undefined]);
  }

  const { status, own } = await run("echo b >> a.txt; npm test");
  assert.deepEqual([status, own], ["complete", ["a.txt"]]);
  assert.match(await command("diff"), /\+b\n.*by it or by someone else:\n.*notes\.md/s);
  await command("undo");
  assert.deepEqual([read("a.txt"), read("new.md") !== undefined], ["a\n", true]);
  await command("undo new.md");
  assert.deepEqual([read("new.md"), read("notes.md") !== "old\n"], [undefined, true]);
  await command("undo");
  assert.deepEqual([read("a.txt"), read("new.md") !== undefined], ["a\nb\n", true]);
});

test("a save of the file that a command edits is the user's, if it comes while another part of the command runs", async (t) => {
  const lines = (first, last) => `${first}\n2\n3\n4\n${last}\n`;
  // The tests stand for the time in which the user saves.
  const check = `const fs = require("fs"); fs.writeFileSync("a.txt", fs.readFileSync("a.txt", "utf8").replace("5", "user"))`;
  const { sandbox, run, command, read } = await project(t, { ...TESTED, "check.js": check });
  for (const work of [
    "sed -i s/1/step/ a.txt && npm test",
    "npm test >/dev/null; sed -i s/1/step/ a.txt",
    "set -eu\n(cd . && sed -i s/1/step/ a.txt && npm test)",
    "npm test && false && touch never; sed -i s/1/step/ a.txt",
    `if npm test; then node - <<'END'\nconst fs = require("fs")\nfs.writeFileSync("a.txt", fs.readFileSync("a.txt", "utf8").replace("1", "step"))\nEND\nfi`,
  ]) {
    sandbox.write({ "a.txt": lines("1", "5") });
    const { status, own, apart, text } = await run(work);
    assert.deepEqual(
      [status, own, apart, read("a.txt")],
      ["complete", ["a.txt"], ["a.txt"], lines("step", "user")],
      text,
    );
    await command("undo");
    assert.equal(read("a.txt"), lines("1", "user"), work);
  }
});

test("what one part of a command removes and another makes again is one change of the step's", async (t) => {
  const files = {
    ".gitignore": "*.db\n",
    "dev.db": "old",
    "gen/a.txt": "old",
    "kept.txt": "kept\n",
    "make.js": 'for (const it of ["dev" + ".db", "gen/" + "a.txt"]) require("fs").writeFileSync(it, "new")',
  };
  const { sandbox, run, command } = await project(t, files, { answer: "Allow" });
  const start = contents(sandbox.project);
  const aside = join(sandbox.home, "aside");
  const { own, apart } = await run(
    `rm dev.db gen/a.txt && node make.js; mv kept.txt ${aside} && sleep 0; mv ${aside} kept.txt`,
  );
  assert.deepEqual([own, apart], [["dev.db", "gen/a.txt"], []]);
  await command("undo");
  assert.deepEqual(contents(sandbox.project), start);
});

test("holding a command between its parts changes neither its statuses nor its flow", async (t) => {
  const { run, read } = await project(t, { "fail.js": "process.exit(3)" });
  await run(
    [
      "node fail.js; echo $? > log",
      "node fail.js || echo failed $? >> log",
      "node fail.js && echo skipped >> log || echo else >> log",
      "set -e; node fail.js && true; echo goes on >> log",
      "node fail.js; echo never >> log",
    ].join("\n"),
  );
  assert.equal(read("log"), "3\nfailed 3\nelse\ngoes on\n");
});

test("a change is the command's where its own words account for it", async (t) => {
  const files = {
    "a.txt": "a\n",
    "src/b.txt": "b\n",
    "gen.js": 'require("fs").writeFileSync("made.json", "1")',
    "package.json": { name: "sample", version: "1.0.0", scripts: { generate: "node gen.js" } },
    "fix.patch": "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-a\n+patched\n",
  };
  const { sandbox, run, command } = await project(t, files, { answer: "Allow" });
  const start = contents(sandbox.project);
  for (const [work, changed] of [
    ["cd src && sed -i s/b/c/ *.txt", ["src/b.txt"]],
    ["cp a.txt src/ && cp -r src copy", ["copy/a.txt", "copy/b.txt", "src/a.txt"]],
    ["rm -r src", ["src/b.txt"]],
    [`node -e 'require("fs").writeFileSync("src/b.txt", "c")'`, ["src/b.txt"]],
    [`node <<'END'\nrequire("fs").unlinkSync("a.txt")\nEND`, ["a.txt"]],
    [`cat > once.js <<'END'\nrequire("fs").unlinkSync("a.txt")\nEND\nnode once.js && rm once.js`, ["a.txt"]],
    [`cd src && node -e 'require("fs").writeFileSync("b.txt", "c")'`, ["src/b.txt"]],
    ["node gen.js", ["made.json"]],
    ["npm run --silent generate", ["made.json"]],
    ["git apply fix.patch", ["a.txt"]],
    ["npm pkg set description=words", ["package.json"]],
  ]) {
    const { own, apart, text } = await run(work);
    assert.deepEqual([own, apart], [changed, []], `${work}\n${text}`);
    await command("undo");
    assert.deepEqual(contents(sandbox.project), start, work);
  }
});

test("a script does not account for a file that it only reads, has in a comment, or has a namesake of", async (t) => {
  const hooks = { answer: "Allow" };
  const files = { "notes.md": "1", "docs/notes.md": "1", "log.js": "// See TODO.md.\nprocess.stdout.write('')" };
  const { sandbox, run } = await project(t, files, hooks);
  for (const [work, saved, changed] of [
    [`node -e 'require("fs").readFileSync("notes.md")' && echo 1 > a`, "notes.md", ["a"]],
    [`node -e 'require("fs").writeFileSync("notes.md", "3")'`, "docs/notes.md", ["notes.md"]],
    ["node log.js && echo 1 > b", "TODO.md", ["b"]],
    [`node -e 'fs.writeFileSync("c", fs.readFileSync("log.js"))'`, "log.js", ["c"]],
  ]) {
    hooks.during = () => sandbox.write({ [saved]: "the user's" });
    const { own, apart } = await run(work);
    assert.deepEqual([own, apart], [changed, [saved]], work);
  }
});

test("a file that a later step puts back as it was is not listed as changed", async (t) => {
  const { run } = await project(t, { "a.txt": "a\n" });
  const { own, text } = await run("echo b > a.txt; echo c > c.txt", "echo a > a.txt");
  assert.deepEqual(own, ["c.txt"], text);
});

test("a save of the manifest during an install is not the step's", async (t) => {
  const hooks = { answer: "Allow" };
  const files = { "package.json": { name: "app" }, ".gitignore": "node_modules\n", ".npmrc": "package-lock=false\n" };
  const { sandbox, run } = await project(t, files, hooks);
  hooks.during = () => sandbox.write({ "package.json": { name: "shop" } });
  const { own, apart } = await run("npm install --offline --no-audit");
  assert.deepEqual([own, apart], [[], ["package.json"]]);
});

test("ignored files come back after git clean and from a source folder named build, and so does an edited move", async (t) => {
  const files = { ".gitignore": ".env\n", ".env": "1", "src/build/.env": "2", "src/build/a.js": "", "notes.md": "3" };
  const { sandbox, run, command } = await project(t, files, { answer: "Allow" });
  const start = contents(sandbox.project);
  for (const [work, undo] of [
    ["git clean -qfdx", "undo"],
    ["mv notes.md moved.md; echo more >> moved.md", "undo moved.md"],
  ]) {
    await run(work);
    assert.notDeepEqual(contents(sandbox.project), start);
    await command(undo);
    assert.match(await command("undo --all"), /nothing in the tree to take back/);
    assert.deepEqual(contents(sandbox.project), start, work);
  }
});

test("a step whose work cannot be pinned on it ends by naming the file, which undo still leaves", async (t) => {
  const say = (text) => [{ type: "text", text }];
  const ports = modelSaying((messages) => {
    if (messages.length === 1)
      return [{ type: "toolCall", id: "1", name: "bash", arguments: { command: "sh gen.sh" } }];
    return say(JSON.stringify(messages.at(-1)).includes("out.txt (modified)") ? "Changed: `out.txt`" : "Done.");
  });
  const { run, command, read } = await project(t, { "gen.sh": "echo new > out.txt", "out.txt": "old" }, { ports });
  const { status, own, apart } = await run("unused");
  assert.deepEqual([status, own, apart], ["complete", [], ["out.txt"]]);
  await command("undo");
  assert.equal(read("out.txt"), "new\n");
});

test("ignored files come back, but for those in dependency and build folders", async (t) => {
  const files = {
    ".gitignore": ".env\n*.sqlite\ndata/\nnode_modules/\n",
    ".env.example": "KEY=",
    ".env": "KEY=mine",
    "dev.sqlite": "rows",
    "data/deep/x.csv": "1,2",
    "node_modules/a/index.js": "old",
  };
  const { sandbox, run, command, questions } = await project(t, files);
  fs.chmodSync(join(sandbox.project, "dev.sqlite"), 0o600);
  const start = contents(sandbox.project);
  const { own } = await run("cp .env.example .env; rm -f dev.sqlite data/deep/x.csv; echo old > node_modules/a/new.js");
  assert.deepEqual([own, questions], [[".env", "data/deep/x.csv", "dev.sqlite"], []]);
  await command("undo");
  fs.rmSync(join(sandbox.project, "node_modules/a/new.js"));
  assert.deepEqual(contents(sandbox.project), start);
});

test("an ignored folder is kept whatever its name, unless something shows that a tool makes it again", async (t) => {
  const mine = [
    "build/notes.txt",
    "data/dist/x.csv",
    "out/results.csv",
    "target/a",
    "vendor/patched.c",
    "web/build/notes.txt",
    "web/out/results.csv",
  ];
  const made = ["c/build/x.o", "crate/target/a", "env/lib/a.py", "ts/out/a.js", "web/.next/a.js", "web/dist/a.js"];
  const { sandbox, run, command, read, questions } = await project(t, {
    ".gitignore": "out/\nbuild/\ndist/\ntarget/\nvendor/\ndata/\n.next/\n",
    "web/package.json": { scripts: { build: "vite build" } },
    "crate/Cargo.toml": "",
    "ts/tsconfig.json": { compilerOptions: { outDir: "./out" } },
    "c/build/CMakeCache.txt": "",
    "env/.gitignore": "*",
    "env/pyvenv.cfg": "",
    ...Object.fromEntries([...mine, ...made].map((file) => [file, file])),
  });
  for (const work of [(file) => `echo new > ${file}`, (file) => `rm ${file}`]) {
    const { own, apart } = await run([...mine, ...made].map(work).join("; "));
    assert.deepEqual([own, apart, questions], [mine, [], []]);
    await command("undo");
    assert.deepEqual(mine.map(read), mine);
    sandbox.write(Object.fromEntries(made.map((file) => [file, file])));
  }
});

test("a hand-made folder that is too large to keep is asked about, and a build's is not", async (t) => {
  const many = (folder) => Array.from({ length: 2001 }, (_, at) => [`${folder}/${at}.csv`, "old"]);
  const { sandbox, run, read, questions, dryRun } = await project(t, {
    ".gitignore": "out/\ndist/\n",
    "package.json": { scripts: { build: "rm -rf dist && mkdir dist && echo new > dist/a.js" } },
  });
  sandbox.write(Object.fromEntries([...many("out"), ...many("dist")]));
  assert.match((await dryRun()).text, /Undo does not cover out: /);
  const { own, apart } = await run("rm dist/1.csv; npm run build; echo b > b");
  assert.deepEqual([own, apart, questions, read("dist/a.js")], [["b"], [], [], "new\n"]);
  await run("rm out/1.csv");
  assert.match(questions[0], /may change out, which is too large for undo to keep/);
  assert.equal(read("out/1.csv"), "old");
});

test("undo never removes the only copy of what a step has moved", async (t) => {
  const files = {
    ".gitignore": "/server/dev.sqlite\n/server/node_modules\n/build\n",
    "server/app.js": "code",
    "server/dev.sqlite": "rows",
    "server/node_modules/patched.js": "by hand",
    "build/model.bin": "trained",
    "drop.sh": "rm report.txt",
    "report.txt": "findings",
  };
  const { sandbox, run, command, read } = await project(t, files);
  const everything = () =>
    Object.values(contents(sandbox.project))
      .map((text) => text.split("\n")[1])
      .sort();
  const start = everything();
  for (const work of ["git mv server backend", "mv build/model.bin model.bin", "cp report.txt copy.txt; sh drop.sh"]) {
    await run(work);
    await command("undo");
    assert.deepEqual(everything(), start, work);
  }
  assert.deepEqual([read("server/dev.sqlite"), read("server/app.js"), read("copy.txt")], ["rows", "code", "findings"]);

  await run("mv server/app.js app.js");
  await command("undo app.js");
  assert.deepEqual([read("server/app.js"), read("app.js")], ["code", undefined]);
});

test("what is too large to keep is named at the approval and asked about, and the rest is undone", async (t) => {
  const hooks = {};
  const scene = await project(t, { ".gitignore": "*.sqlite\n", "a.txt": "a" }, hooks);
  const { run, command, read, questions, sizeOf } = scene;
  for (const name of ["data/set.bin", "dev.sqlite"]) scene.makeLarge(name);
  assert.match((await scene.dryRun()).text, /Undo does not cover data\/set\.bin, dev\.sqlite/);

  const empties = `node -e 'require("fs").writeFileSync("dev.sqlite", "")'`;
  for (const work of ["rm -f dev.sqlite", "echo x > data/set.bin", "mv data elsewhere", "git clean -fdx", empties]) {
    await run(work);
    assert.match(questions.pop(), /too large for undo to keep/, work);
  }
  assert.deepEqual([sizeOf("dev.sqlite"), sizeOf("data/set.bin")], [LARGE, LARGE]);

  assert.deepEqual([(await run("echo b > a.txt; cp a.txt data/")).own, questions], [["a.txt", "data/a.txt"], []]);
  await command("undo");
  assert.deepEqual([read("a.txt"), read("data/a.txt"), sizeOf("data/set.bin")], ["a", undefined, LARGE]);

  hooks.during = () => fs.appendFileSync(join(scene.sandbox.project, "dev.sqlite"), "a row");
  const { status, text } = await run("node -e 1");
  assert.deepEqual([status, text.includes("too large for undo to keep: dev.sqlite")], ["failed", true], text);
  hooks.during = undefined;

  hooks.answer = "Allow";
  assert.match((await run("echo b > a.txt; echo x > dev.sqlite")).text, /too large for undo to keep: dev\.sqlite/);
  assert.match(await command("undo"), /too large to keep: dev\.sqlite/);
  assert.deepEqual([read("a.txt"), read("dev.sqlite")], ["a", "x\n"]);
});

test("a step or some paths are taken back alone, and brought back", async (t) => {
  const lines = "1\n2\n3\n4\n5\n6\n7\n";
  const { sandbox, run, command, read } = await project(t, { shared: lines, "my docs/a": "a", "my docs/b": "b" });
  const start = contents(sandbox.project);
  const { text } = await run(
    "sed -i s/1/one/ shared; echo x | tee 'my docs'/*",
    "sed -i s/7/seven/ shared; echo c > c",
  );
  const end = contents(sandbox.project);
  const id = text.match(/Run (\S+)\.$/)[1];

  assert.match(await command("undo step-1"), /undid a part of/);
  assert.deepEqual([read("shared"), read("my docs/a"), read("c")], [lines.replace("7", "seven"), "a", "c\n"]);
  assert.match(await command(`resume ${id}`), /undone, in whole or in part/);
  await command(`undo ${id} "my docs/a"`);
  assert.deepEqual([read("my docs/a"), read("my docs/b")], ["x\n", "b"]);
  await command("undo --redo");
  assert.deepEqual(contents(sandbox.project), end);

  await command('undo "my docs" c');
  assert.deepEqual([read("my docs/b"), read("c"), read("shared").startsWith("one")], ["b", undefined, true]);
  await command("undo");
  assert.deepEqual(contents(sandbox.project), start);
  await command("undo");
  assert.deepEqual(contents(sandbox.project), end);
  assert.match(await command("undo shraed"), /nothing was changed.*"shraed" is none of its steps.*shared/s);
});

test("an undo that is killed halfway is finished, and can be reversed", async (t) => {
  const names = Array.from({ length: 30 }, (_, at) => `f${at}`);
  const hooks = {};
  const { sandbox, run, command, start } = await project(t, Object.fromEntries(names.map((it) => [it, it])), hooks);
  const before = contents(sandbox.project);
  await run("sed -i s/f/g/ f*");
  const after = contents(sandbox.project);

  const killed = Promise.withResolvers();
  hooks.onProcess = ({ args }) => {
    if (!args.includes("read-tree") || !args.includes("-u")) return undefined;
    // As far as git had come: some files are back, and the next is removed but not yet written.
    sandbox.write(Object.fromEntries(names.slice(0, 10).map((name) => [name, name])));
    fs.rmSync(join(sandbox.project, names[10]));
    killed.resolve(
      fs.cpSync(sandbox.root, `${sandbox.root}-killed`, { recursive: true, filter: (it) => !/lock|\/open$/.test(it) }),
    );
    return Promise.reject(new Error("killed"));
  };
  await command("undo");
  await killed.promise;
  hooks.onProcess = undefined;
  sandbox.remove();
  fs.renameSync(`${sandbox.root}-killed`, sandbox.root);

  const next = await start();
  t.after(() => next.close());
  assert.match(await next.command("undo"), /finished an undo that was cut short/);
  assert.deepEqual(contents(sandbox.project), before);
  await next.command("undo");
  assert.deepEqual(contents(sandbox.project), after);
});

test("a commit of the user's unfinished work asks, one of the step's own does not, and undo names it", async (t) => {
  const hooks = {};
  const { sandbox, run, command, questions } = await project(t, { "a.txt": "a\n", "mine.txt": "m\n" }, hooks);
  const commit = `git ${IDENTITY} commit -qm "Work"`;
  const commits = () => sandbox.git("rev-list", "--count", "HEAD").trim();
  sandbox.write({ "mine.txt": "unfinished\n" });
  const adds = ["-A", ".", "'*.txt'"].map((what) => `git add ${what} && ${commit}`);
  for (const work of [...adds, `${commit} -a`, `${commit} mine.txt`, `${commit} -- '*'`]) {
    await run(work);
    assert.match(questions.pop() ?? "", /would commit work that is not known to be this run's, in mine\.txt/, work);
  }
  sandbox.write({ ".git/info/exclude": ".env\n", ".env": "KEY=1\n" });
  await run(`git add -f .env && ${commit}`);
  assert.match(questions.pop(), /in \.env/);
  await run("echo more >> mine.txt", `git add mine.txt && ${commit}`);
  assert.deepEqual([questions.splice(0).length, commits()], [1, "1"]);

  await run("echo b >> a.txt", `git add a.txt && ${commit}`);
  assert.deepEqual([questions, commits()], [[], "2"]);
  assert.match(await command("undo"), /takes back no commit.*[0-9a-f]{7} Work.*index.*a\.txt/s);

  sandbox.git("add", "mine.txt");
  await run(commit);
  assert.match(questions.pop(), /mine\.txt/);
});
