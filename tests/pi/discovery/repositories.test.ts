// Discovery on real files and real git.
import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { PortError } from "../../../js/core/types.ts";
import { headless } from "../../../scripts/harness/headless.ts";
import { Sandbox } from "../../../scripts/harness/sandbox.ts";
import { modelSaying, scriptedSteps } from "../../../scripts/harness/scripted-steps.ts";
import { APPROVED, route, scene, step } from "../harness/scene.ts";
import { gitState } from "../harness/trees.ts";

const [INDEX, SNAPSHOT] = ["chalin_project_discovery", "chalin_project_snapshot"];
const empty = (names) => Object.fromEntries(names.map((name) => [name, ""]));
const NO_PROCESSES = {
  "process.run": () => {
    throw new PortError("unsupported", "this host has no processes");
  },
};

async function project(t, files, ports = {}) {
  const sandbox = new Sandbox();
  sandbox.write(files);
  let [wanted, answer] = [{}, ""];
  const model = modelSaying((messages) => {
    answer = messages.at(-1).content[0].text;
    return [messages.length === 1 ? { type: "toolCall", id: "1", ...wanted } : { type: "text", text: "Done." }];
  });
  const core = await headless(sandbox.project, sandbox.home, { ...scriptedSteps(sandbox.project), ...model, ...ports });
  t.after(() => core.close().then(() => sandbox.remove()));
  async function ask(name, args = {}) {
    wanted = { name, arguments: args };
    const { text } = await core.tool("chalin_route", route("single", step("scout", "Look")));
    assert.match(text, /^Route complete/);
    return answer;
  }
  return { sandbox, ask, at: (name) => join(sandbox.project, name) };
}

function commit(sandbox) {
  sandbox.git("add", "--all");
  sandbox.git("commit", "--quiet", "--message=Start");
}

function filesIn(index) {
  const above = [];
  const paths = index.split("\n").map((line) => {
    above.splice(line.search(/\S/) / 2, Infinity, line.trimStart());
    return above.join("");
  });
  return paths.slice(1).filter((path) => !path.endsWith("/"));
}

test("the index follows the tree, and odd names stay text", async (t) => {
  const { sandbox, ask, at } = await project(t, {
    ".gitignore": "*.log\n",
    ...empty(["a/b/c/one.ts", "gone/old.ts", "run.log", "line\nbreak/é\x1b[2J.txt"]),
  });
  sandbox.commitAll();
  const odd = "line\\nbreak/\n  é\\033[2J.txt";
  assert.equal(await ask(INDEX), `4 files.\na/\n  b/\n    c/\n      one.ts\ngone/\n  old.ts\n${odd}\n.gitignore`);

  fs.rmSync(at("gone/old.ts"));
  fs.renameSync(at("a/b/c/one.ts"), at("a/b/c/two.ts"));
  assert.equal(await ask(INDEX), `3 files.\na/\n  b/\n    c/\n      two.ts\n${odd}\n.gitignore`);
});

test("a name that is not UTF-8 is listed", {
  skip: process.platform !== "linux" && "only Linux allows one",
}, async (t) => {
  const { sandbox, ask, at } = await project(t, empty(["a.ts"]));
  sandbox.commitAll();
  fs.writeFileSync(Buffer.concat([Buffer.from(at("latin-")), Buffer.of(0xe9)]), "");
  assert.match(await ask(INDEX), /\nlatin-\ufffd$/);
});

test("a deleted file is not listed in a large repository either", async (t) => {
  const folder = `${"a".repeat(250)}/${"b".repeat(250)}`;
  const names = Array.from({ length: 2_100 }, (_, at) => `${folder}/${1000 + at}`);
  const { sandbox, ask, at } = await project(t, empty(names));
  sandbox.commitAll();
  assert.match(await ask(INDEX, { maxEntries: 3 }), /^2100 files.*\n {4}1000$/s);
  fs.rmSync(at(names[0]));
  assert.match(await ask(INDEX, { maxEntries: 3 }), /^2099 files.*\n {4}1001$/s);
});

test("submodules are listed, a nested repository is named, and a sparse checkout shows what it has", async (t) => {
  const { sandbox, ask } = await project(t, empty(["lib/inner.c", "far/away.c", "near/by.c"]));
  sandbox.git("-C", "lib", "init", "--quiet");
  sandbox.git("-C", "lib", "add", ".");
  sandbox.git("-C", "lib", "commit", "--quiet", "--message=Inner");
  sandbox.git("init", "--quiet");
  sandbox.git("submodule", "--quiet", "add", "./lib", "lib");
  commit(sandbox);
  sandbox.git("sparse-checkout", "set", "near");
  sandbox.git("init", "--quiet", "clone");
  assert.equal(await ask(INDEX), "3 files.\nclone/ (not looked into)\nlib/\n  inner.c\nnear/\n  by.c\n.gitmodules");
});

async function assertIgnoredAsByGit(t, names, cases) {
  const { sandbox, ask } = await project(t, {}, NO_PROCESSES);
  sandbox.git("init", "--quiet");
  sandbox.write({ ".git/info/exclude": "excluded\n", excluded: "" });
  for (const [at, rules] of cases.entries()) {
    const [outer, inner = ""] = [rules].flat();
    sandbox.write({ [`${at}/.gitignore`]: outer, [`${at}/doc/.gitignore`]: inner });
    sandbox.write(empty(names.map((name) => `${at}/${name}`)));
  }
  const ours = filesIn(await ask(INDEX, { maxDepth: 9, maxEntries: 2000 }));
  const gits = sandbox.git("ls-files", "-z", "--others", "--exclude-standard").split("\0").slice(0, -1);
  for (const [at, rules] of cases.entries()) {
    const inCase = (files) => files.filter((file) => file.startsWith(`${at}/`)).sort();
    assert.deepEqual({ rules, files: inCase(ours) }, { rules, files: inCase(gits) });
  }
  assert.equal(ours.length, gits.length);
  assert.match(await ask(SNAPSHOT), /\nGit: unknown, since git is missing/);
}

test("without processes, ignore files mean what they mean to git", async (t) => {
  const names = ["a.log", "keep.log", "b1", "bx", "b-", "b]", "é", "#x", "!x", "x ", "x", "*", "build", "doc/a.log"];
  names.push("doc/x", "doc/build/out", "doc/deep/er/a.log", "doc/deep/keep.log", "src/doc/x", "src/b1");
  /** The lines of an ignore file, and of a second one in `doc/`. */
  const cases = [
    ...["*.log", "*.log\n!keep.log", "!keep.log\n*.log", "/a.log", "doc/x", "/doc/", "doc", "build/", "build"],
    ...["doc/*", "doc/*.log", "*/x", "**/x", "**/doc/x", "doc/**", "doc/**/a.log", "doc/**/", "**", "do**x"],
    ...["doc/\n!doc/x", "doc/*\n!doc/x", "doc/**\n!doc/deep/", "*\n!*/\n!*.log", "/*\n!/src", "/", "!", "doc//x"],
    ...["b?", "?", "??", "b[0-9]", "b[!0-9]", "b[^x]", "b[]]", "b[x-]", "b[[:digit:]x]", "b["],
    ...["#x", "\\#x", "\\!x", "\\*", "x  ", "x\\ ", "x\\", " x", "A.LOG", "\ufeffx\r\nb1\r\n", "*.*.*", "*o*o*"],
    ...["{x,b1}", "x{", "b[{x]", "***/x", "doc/***", "doc\\/", "doc\\/x", "x\t", "x\r", "x\\  ", "doc/ ", "//x"],
    ...["b[\\]]", "b[1\\-x]", "b[x-1]", "b[0-2-x]", "[\\!]x", "[é][é]", "doc[!a]x", "doc[/]x", "doc[+-9]x"],
    ...["b[[:punct:]]", "b[![:graph:]]", "b[[:cntrl:]1]", "b[[:odd:]x]", "b[[:digit:]-x]", "[:digit:]oc"],
    ...[
      ["*.log", "!a.log"],
      ["", "/a.log"],
      ["!x", "x"],
      ["doc/", "!x"],
      ["", "deep/keep.log"],
    ],
  ];
  // An index has room for about half of them.
  await assertIgnoredAsByGit(t, names, cases.slice(0, 45));
  await assertIgnoredAsByGit(t, names, cases.slice(45));
});

test("the git state follows a repository from before its first commit to a detached HEAD", async (t) => {
  const { sandbox, ask } = await project(t, { "a.txt": "a" });
  const state = async () => (await ask(SNAPSHOT)).split("\nGit: ")[1];
  sandbox.git("init", "--quiet", "--initial-branch=main");
  assert.equal(await state(), "branch main, no commits yet\nChanged files: ?? a.txt");

  commit(sandbox);
  const head = () => sandbox.git("rev-parse", "--short", "HEAD").trim();
  const first = head();
  assert.equal(await state(), `branch main at ${first}\nChanged files: none\nRecent commits:\n  ${first} Start`);

  sandbox.git("checkout", "--quiet", "--detach");
  sandbox.git("commit", "--quiet", "--allow-empty", "--message=Use sk-test-0123456789abcdef");
  sandbox.write({ "a.txt": "b" });
  assert.equal(
    await state(),
    `detached HEAD at ${head()}\nChanged files: M a.txt\nRecent commits:\n  ${head()} Use [redacted]\n  ${first} Start`,
  );
});

test("no program that the repository names is started, and the index is left alone", async (t) => {
  const { sandbox, ask, at } = await project(t, {
    ".gitattributes": "a.txt filter=one\nb.txt filter=Two.x\n",
    "a.txt": "a",
    "b.txt": "b",
    "../mark": '#!/bin/sh\ntouch "$0.ran"\nexit 1\n',
  });
  fs.chmodSync(at("../mark"), 0o755);
  sandbox.commitAll();
  const signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----";
  sandbox.write({ "../signed": sandbox.git("cat-file", "commit", "HEAD").replace("\n\n", `\n${signature}\n\n`) });
  sandbox.git("update-ref", "HEAD", sandbox.git("hash-object", "-w", "-t", "commit", "../signed").trim());
  for (const key of ["filter.one.clean", "filter.Two.x.process", "core.fsmonitor", "gpg.program", "core.pager"])
    sandbox.git("config", key, at("../mark"));
  for (const key of ["filter.one.required", "log.showSignature"]) sandbox.git("config", key, "true");
  sandbox.write({ "a.txt": "A", "b.txt": "b" });
  fs.utimesSync(at("b.txt"), 1, 1);
  const before = gitState(sandbox);

  assert.match(await ask(INDEX), /^3 files/);
  assert.match(await ask(SNAPSHOT), /\nChanged files: M a.txt\nRecent commits:\n {2}\w+ Start$/);
  sandbox.git("config", "filter.a=b.clean", at("../mark"));
  assert.match(await ask(SNAPSHOT), /\nChanged files: unknown\n/);

  // As in a partial clone, an object is missing that a remote has promised.
  sandbox.git("config", "--remove-section", "filter.a=b");
  const tree = sandbox.git("rev-parse", "HEAD^{tree}").trim();
  fs.rmSync(at(`.git/objects/${tree.slice(0, 2)}/${tree.slice(2)}`));
  for (const [key, value] of Object.entries({ url: sandbox.project, promisor: "true", uploadpack: at("../mark") }))
    sandbox.git("config", `remote.origin.${key}`, value);
  assert.match(await ask(SNAPSHOT), /\nChanged files: unknown\n/);
  assert.equal(fs.existsSync(at("../mark.ran")), false);
  assert.deepEqual(gitState(sandbox), before);
});

test("in Pi, each parallel writer is told of its own worktree", async (t) => {
  const look = (name) => [
    { calls: [["write", { path: name, content: name }]] },
    { calls: [[INDEX, {}]] },
    { calls: [[SNAPSHOT, {}]] },
  ];
  const { sandbox, pi, requests } = await scene(t, { this: look("this.txt"), that: look("that.txt") });
  sandbox.write({ "package.json": { scripts: { test: "node --test" } }, ".gitignore": "node_modules/\n" });
  sandbox.write({ "node_modules/left-pad/index.js": "" });
  sandbox.commitAll();
  const writers = route("parallel", step("worker", "this"), step("worker", "that"));
  assert.deepEqual((await pi({ args: APPROVED }).route(writers)).statuses, ["complete", "complete"]);
  for (const task of ["this", "that"]) {
    const [, , index, snapshot] = requests(task).map((request) => request.last);
    assert.equal(index, `3 files.\n.gitignore\npackage.json\n${task}.txt`);
    assert.match(snapshot, new RegExp(`Test: \`npm run test\`.*Changed files: \\?\\? ${task}.txt\n`, "s"));
  }
});
