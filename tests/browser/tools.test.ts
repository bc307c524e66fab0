// The file tools need no browser: here they run on a workspace in memory.
import assert from "node:assert/strict";
import { test } from "node:test";
import { validateToolArguments } from "@earendil-works/pi-ai";
import { LockHolder } from "../../js/browser/locks.ts";
import { fileTools } from "../../js/browser/tools/index.ts";
import { matchingLines } from "../../js/browser/tools/lines.ts";
import { filePorts } from "../../js/browser/workspace/ports.ts";
import { projectFiles } from "../../js/browser/workspace/project-files.ts";
import { openWorkspace } from "../../js/browser/workspace/workspace.ts";
import { instantiator } from "../../js/core/load.ts";
import { Runtime } from "../../js/core/runtime.ts";

const core = new Runtime(await instantiator());

const inThisThread = (pattern) => ({
  match: async (_name, text, most) => matchingLines(pattern, text, most),
  close() {},
});

async function project(contents) {
  const workspace = await openWorkspace("test");
  const files = projectFiles(workspace);
  for (const [path, content] of Object.entries(contents)) await files.write(path, content);
  const findFiles = (search) => core.call("findFiles", search, filePorts(workspace, new LockHolder()));
  const run = async (name, args) => {
    const tool = fileTools(workspace, findFiles, inThisThread).find((it) => it.name === name);
    const checked = validateToolArguments(tool, { name, arguments: tool.prepareArguments(args) });
    const [block] = (await tool.execute("1", checked)).content;
    return block.text ?? block.mimeType;
  };
  return { files, run, read: async (path) => Buffer.from(await files.read(path)).toString() };
}

test("find and grep heed globs, .gitignore and limits", async () => {
  const { run } = await project({
    ".gitignore": "build/\n*.log\n!keep.log\n/top.ts\n[z-a]\n",
    "build/out.ts": "needle",
    "keep.log": "needle",
    "top.ts": "needle",
    "src/.gitignore": "secret.*",
    "src/secret.ts": "needle",
    "src/a.log": "needle",
    "src/top.ts": "one\r\nNeedle (x)\r\nthree\r\n",
    "src/deep/b.js": "needle\nneedle",
    "src/binary.js": "needle\0",
  });
  assert.equal(await run("find", { pattern: "*.{ts,log}" }), "keep.log\nsrc/top.ts");
  assert.equal(await run("find", { pattern: "src/**/?.js" }), "src/deep/b.js");
  assert.equal(await run("find", { pattern: "*.log", path: "src" }), "No files found matching pattern");
  assert.equal(await run("grep", { pattern: "needle", glob: "!*.js" }), "keep.log:1: needle");
  assert.equal(
    await run("grep", { pattern: "(?i)needle \\(", path: "src", context: 1 }),
    "top.ts-1- one\ntop.ts:2: Needle (x)\ntop.ts-3- three",
  );
  assert.equal(await run("grep", { pattern: "(x", literal: true, path: "src/top.ts" }), "top.ts:2: Needle (x)");
  assert.match(
    await run("grep", { pattern: "needle", path: "src", limit: 1 }),
    /^deep\/b.js:1: needle\n\n\[There is more/,
  );
  await assert.rejects(run("grep", { pattern: "(" }), /Invalid regular expression/);
});

test("read goes on where it stopped, and tells images from other bytes", async () => {
  const { run } = await project({
    a: "1\n2\n3",
    long: "x".repeat(60_000),
    i: Uint8Array.of(0x89, 80, 78, 71),
    b: "\0",
    latin: Uint8Array.of(0x63, 0x61, 0x66, 0xe9),
  });
  assert.equal(
    await run("read", { path: "a", offset: 2, limit: 1 }),
    "2\n\n[Lines 2-2 of 3. Use offset=3 to continue.]",
  );
  assert.match(await run("read", { path: "/project/long" }), /^x{50000}\n\n\[Line 1 is cut/);
  assert.equal(await run("read", { path: "i" }), "image/png");
  await assert.rejects(run("read", { path: "b" }), /neither text nor an image/);
  await assert.rejects(run("read", { path: "latin" }), /latin is not UTF-8 text/);
  await assert.rejects(run("read", { path: "a", offset: 9 }), /beyond/);
  await assert.rejects(run("ls", { path: "a" }), /no folder/);
});

test("read and grep say that a file is UTF-16, and do not pass it off as binary or as no match", async () => {
  const { run } = await project({ "notes.txt": Buffer.from("\ufeffneedle\r\n", "utf16le") });
  await assert.rejects(run("read", { path: "notes.txt" }), /notes.txt is UTF-16 text/);
  assert.match(await run("grep", { pattern: "needle" }), /Not searched, because they are UTF-16: notes.txt\./);
});

test("read finds the one name that looks like what was typed", async () => {
  const { run } = await project({ "cafe\u0301/Shot 9.41\u202fAM.txt": "shot", "a\u00a0b": "1", "a\u202fb": "2" });
  assert.equal(await run("read", { path: "caf\u00e9/Shot 9.41 AM.txt" }), "shot");
  assert.equal(await run("read", { path: "a\u202fb" }), "2");
  await assert.rejects(run("read", { path: "a b" }), /There is no file/);
});

test("edit keeps line ends and the byte order mark, and makes all edits or none", async () => {
  const { run, read } = await project({ a: "\ufeffone\r\ntwo\r\ntwo $\r\n" });
  const edit = (...pairs) =>
    run("edit", { path: "a", edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) });
  await assert.rejects(edit(["one", "1"], ["two", "2"]), /edits\[1\].oldText occurs 2 times/);
  await assert.rejects(edit(["one\ntwo", "1"], ["one", "2"]), /overlaps/);
  await assert.rejects(edit(["absent", ""]), /not in the file/);
  await edit(["two $", "$&"], ["one\ntwo", "1\n2"]);
  assert.equal(await read("a"), "\ufeff1\r\n2\r\n$&\r\n");
  await assert.rejects(run("write", { path: "a/b", content: "" }), /is a file/);
});

test("edit takes a passage's own line ends, a long passage, and no passage that overlaps itself", async () => {
  const long = "x".repeat(40_000);
  const { run, read } = await project({ mixed: "a\nb\r\nc\r\nd\r\n", long, twice: "}\n}\n}\n" });
  const edit = (path, oldText, newText) => run("edit", { path, edits: [{ oldText, newText }] });
  await edit("mixed", "b\nc\nd", "b\nC\nd");
  await edit("mixed", "\nC\n", "\nC\nD\n");
  await edit("long", long, "short");
  assert.deepEqual([await read("mixed"), await read("long")], ["a\nb\r\nC\r\nD\r\nd\r\n", "short"]);
  await assert.rejects(edit("twice", "}\n}", "}"), /occurs 2 times/);
});

test("the tools take backslashes, and refuse a path outside the workspace and a null for a text", async () => {
  const { run, read } = await project({});
  await run("write", { path: ".\\src\\deep\\a.js", content: "one" });
  await run("edit", { path: "src\\deep\\..\\deep\\a.js", oldText: "one", newText: "two" });
  assert.equal(await run("ls", { path: "src\\", limit: null }), "deep/");
  assert.equal(await run("find", { pattern: "src\\**\\*\\.js" }), "src/deep/a.js");
  assert.equal(await run("grep", { pattern: "t\\w", path: "src", glob: "deep\\*", context: 0.5 }), "deep/a.js:1: two");

  for (const path of [
    "/src/a.js",
    "../a.js",
    "..\\a.js",
    "C:\\src\\a.js",
    "\\\\server\\a.js",
    "file:///project/a.js",
  ]) {
    for (const name of ["read", "ls", "find", "grep", "edit", "write"]) {
      await assert.rejects(
        run(name, { path, content: "", pattern: "a", edits: [] }),
        /outside the project/,
        name + path,
      );
    }
  }
  for (const path of ["/", "", "~", "new/"])
    await assert.rejects(run("write", { path, content: "" }), /names a folder/);
  const path = "src/deep/a.js";
  await assert.rejects(run("write", { path, content: null }), /content: missing/);
  await assert.rejects(run("write", { path: null, content: "" }), /path: missing/);
  await assert.rejects(run("edit", { path, edits: [{ oldText: "two", newText: null }] }), /newText: missing/);
  assert.equal(await read(path), "two");
});

test("the page's files take any spelling of a path in the project, and change nothing on bad input", async () => {
  const { files, read } = await project({ "src\\a": "kept", "/project/b": Uint8Array.of(66).buffer });
  assert.deepEqual(await Promise.all(["src/a", "/src/a", "/project/src/a", "src\\..\\b"].map(read)), [
    "kept",
    "kept",
    "kept",
    "B",
  ]);
  for (const method of ["read", "list", "write", "remove"]) {
    for (const path of ["/..", "/project/../home", "..", "src\\..\\..\\home", "C:\\a"]) {
      await assert.rejects(files[method](path, ""), /outside the project/);
    }
    await assert.rejects(files[method](null, ""), /must be a string, not null/);
  }
  await assert.rejects(files.remove(), /not undefined/);
  for (const data of [undefined, null, 5, {}, [1], new Blob(["x"])]) {
    await assert.rejects(files.write("src/a", data), /data for src\/a must be a string or a Uint8Array/);
  }
  for (const path of ["", "new/"]) await assert.rejects(files.write(path, ""), /names a folder/);
  assert.deepEqual([(await files.list()).map((it) => it.name), await read("src/a")], [["src", "b"], "kept"]);
});

test("a glob's wildcards, sets and groups match what they should", async () => {
  for (const [glob, yes, no] of [
    ["*.ts", "a/b/.ts", "a.ts/b"],
    ["src/*", "src/a", "src/a/b"],
    ["src/**", "src/a/b", "srcs/a"],
    ["./**/a/**/b", "x/a/b", "xa/b"],
    ["{src/{a,b*},}c", "src/bbc", "src/aac"],
    ["a/b[!x]?", "a/byz", "a/bxz"],
    ["\\[id\\].\\{a", "[id].{a", "i.a"],
  ]) {
    const isFound = async (path) => {
      const { run } = await project({ [path]: "" });
      return (await run("find", { pattern: glob })).split("\n").includes(path);
    };
    assert.deepEqual([await isFound(yes), await isFound(no)], [true, false], glob);
  }
});

test("no glob backtracks, be it a model's or a line of .gitignore", async () => {
  const [stars, groups, name] = [`${"*a".repeat(20)}b`, `${"{a,a}".repeat(50)}b`, "a".repeat(100)];
  const { run } = await project({ ".gitignore": `${stars}\n${"[".repeat(1e5)}`, [name]: "needle" });
  for (const pattern of [stars, groups]) {
    assert.equal(await run("find", { pattern }), "No files found matching pattern");
    assert.equal(await run("grep", { pattern: "needle", glob: `!${pattern}` }), `${name}:1: needle`);
  }
  await assert.rejects(run("find", { pattern: "[".repeat(5000) }), /4096 characters at most/);
});
