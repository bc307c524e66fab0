// The file tools need no browser: here they run on a workspace in memory.
import assert from "node:assert/strict";
import { test } from "node:test";
import { globMatcher } from "../../js/browser/tools/glob.ts";
import { fileTools } from "../../js/browser/tools/index.ts";
import { matchingLines } from "../../js/browser/tools/lines.ts";
import { openWorkspace, projectFiles } from "../../js/browser/workspace/workspace.ts";

const inThisThread = (pattern) => ({
  match: async (_name, text, most) => matchingLines(pattern, text, most),
  close() {},
});

async function project(contents) {
  const workspace = await openWorkspace("test");
  const files = projectFiles(workspace);
  for (const [path, content] of Object.entries(contents)) await files.write(path, content);
  const run = async (name, args) => {
    const [block] = (
      await fileTools(workspace, inThisThread)
        .find((tool) => tool.name === name)
        .execute("1", args)
    ).content;
    return block.text ?? block.mimeType;
  };
  return { run, read: async (path) => Buffer.from(await files.read(path)).toString() };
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
  });
  assert.equal(
    await run("read", { path: "@a", offset: 2, limit: 1 }),
    "2\n\n[Lines 2-2 of 3. Use offset=3 to continue.]",
  );
  assert.match(await run("read", { path: "/project/long" }), /^x{50000}\n\n\[Line 1 is cut/);
  assert.equal(await run("read", { path: "i" }), "image/png");
  await assert.rejects(run("read", { path: "b" }), /neither text nor an image/);
  await assert.rejects(run("read", { path: "a", offset: 9 }), /beyond/);
  await assert.rejects(run("ls", { path: "a" }), /no folder/);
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

test("write puts no file where the page cannot see it", async () => {
  const { run } = await project({});
  for (const path of ["/src/a.js", "../a.js", "/"]) {
    await assert.rejects(run("write", { path, content: "" }), /not a file in \/project/);
  }
});

test("a glob's wildcards, sets and groups match what they should", () => {
  for (const [glob, yes, no] of [
    ["*.ts", "a/b/.ts", "a.ts/b"],
    ["src/*", "src/a", "src/a/b"],
    ["src/**", "src/a/b", "srcs/a"],
    ["./**/a/**/b", "x/a/b", "xa/b"],
    ["{src/{a,b*},}c", "src/bbc", "src/aac"],
    ["a/b[!x]?", "a/by😀", "a/b/c"],
    ["\\[id\\].{a", "[id].{a", "i.a"],
  ]) {
    assert.deepEqual([yes, no].map(globMatcher(glob)), [true, false], glob);
  }
});

test("no glob backtracks, be it a model's or a line of .gitignore", async () => {
  const [stars, groups, name] = [`${"*a".repeat(20)}b`, `${"{a,a}".repeat(50)}b`, "a".repeat(100)];
  const { run } = await project({ ".gitignore": `${stars}\n${"[".repeat(1e6)}`, [name]: "needle" });
  for (const pattern of [stars, groups]) {
    assert.equal(await run("find", { pattern }), "No files found matching pattern");
    assert.equal(await run("grep", { pattern: "needle", glob: `!${pattern}` }), `${name}:1: needle`);
  }
  await assert.rejects(run("find", { pattern: "[".repeat(5000) }), /4096 characters at most/);
});
