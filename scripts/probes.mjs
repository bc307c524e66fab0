// Tries each tool on a small piece of the work that we need from it. A version alone proves little:
// systems build programs without some features, and an installed program may be unable to start.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { output, root } from "./shell.mjs";

/** A tool that hangs is one that does not work. */
const TIMEOUT_MS = 60_000;

/**
 * Runs commands in a new folder that has these files, and says whether all succeeded.
 * @param {Record<string, string>} files
 * @param {(folder: string) => [program: string, ...args: string[]][]} commands
 * @param {(folder: string) => NodeJS.ProcessEnv} [variables]
 */
function succeed(files, commands, variables) {
  const folder = mkdtempSync(join(tmpdir(), "chalin-"));
  try {
    for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
    const options = { cwd: folder, env: variables?.(folder), timeout: TIMEOUT_MS };
    return commands(folder).every(([program, ...args]) => output(program, args, options) !== undefined);
  } finally {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

/**
 * Like a test's sandbox, this has none of the user's settings, and Pi downloads nothing in it.
 * @param {string} folder
 */
const sandboxVariables = (folder) => ({
  PATH: process.env.PATH,
  HOME: folder,
  USERPROFILE: folder,
  PI_OFFLINE: "1",
  GIT_CONFIG_NOSYSTEM: "1",
});

/** @param {string} file */
const importPath = (file) => JSON.stringify(pathToFileURL(join(root, file)).href);

/** Build scripts and the tests are native programs, so rustc needs the system's linker too. */
export const rustLinks = () => succeed({ "probe.rs": "fn main() {}" }, () => [["rustc", "probe.rs"]]);

/** @param {string} target */
export const rustCompilesFor = (target) =>
  succeed({ "probe.rs": "pub fn probe() {}" }, () => [
    ["rustc", "--crate-type=cdylib", `--target=${target}`, "probe.rs"],
    ["cargo", "--version"],
  ]);

export const rustLintersRun = () =>
  succeed({ "probe.rs": "fn main() {}\n" }, () => [
    ["rustfmt", "--edition=2024", "probe.rs"],
    ["clippy-driver", "--edition=2024", "--emit=metadata", "probe.rs"],
  ]);

/**
 * SQLite is compiled so, with the headers that come with clang.
 * @param {string} target
 */
export const clangCompilesFor = (target) =>
  succeed({ "probe.c": "#include <stddef.h>\nsize_t probe(void) { return 0; }\n" }, () => [
    ["clang", `--target=${target}`, "-c", "probe.c", "-o", "probe.o"],
    ["llvm-ar", "crs", "probe.a", "probe.o"],
  ]);

export const wasmOptOptimises = () =>
  succeed({ "probe.wat": "(module)" }, () => [
    ["wasm-opt", "probe.wat", "-Oz", "--reorder-functions-by-name", "--output", "probe.wasm"],
  ]);

/** Some systems build Node without its reader for TypeScript. */
export const nodeRunsTypeScript = () =>
  succeed({ "probe.mts": 'import "node:sqlite";\nexport const probe: number = 0;' }, () => [["node", "probe.mts"]]);

export const bunOpensSqlite = () =>
  succeed({ "probe.ts": 'import { Database } from "bun:sqlite";\nnew Database(":memory:").run("SELECT 1");' }, () => [
    ["bun", "probe.ts"],
  ]);

/** The workflow evaluator's projects use these modules, and Python can be built without SQLite. */
export const pythonHasModules = () => succeed({}, () => [["python3", "-c", "import sqlite3, unittest"]]);

/** Parallel writers are merged so. */
export function gitMergesTrees() {
  const identity = ["-c", "user.name=Chalin", "-c", "user.email=chalin@example.com"];
  return succeed(
    {},
    () => [
      ["git", "init", "--initial-branch=main"],
      ["git", ...identity, "commit", "--allow-empty", "--message=Start"],
      ["git", "worktree", "add", "--detach", "writer"],
      ["git", "merge-tree", "--write-tree", "main", "main"],
    ],
    sandboxVariables,
  );
}

export const bubblewrapConfines = () =>
  succeed({}, () => [["bwrap", "--unshare-pid", "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc", "true"]]);

/** The newest of the commands that scripts/harness/terminal.ts sends. */
export function tmuxDrivesTerminal() {
  const commands =
    "new-session -d sleep 5 ; set -g extended-keys on ; resize-window -x 90 ; capture-pane -p -e -N ; kill-server";
  return succeed({}, (folder) => [["tmux", "-S", join(folder, "socket"), ...commands.split(" ")]], sandboxVariables);
}

/** Starts the Chromium that the tests would pick, as they would. It needs the npm packages. */
export function chromiumOpensPage() {
  const script = `
    import { launchChromium } from ${importPath("scripts/harness/browser.ts")};
    const browser = await launchChromium();
    await browser.newPage().then((page) => page.evaluate("WebAssembly.Module.name")).finally(() => browser.close());`;
  return succeed({ "probe.mjs": script }, () => [["node", "probe.mjs"]]);
}

/**
 * Runs Pi's own tool, since only Pi knows which program it picks and which flags it passes.
 * The folder is in no repository, where `find` asks more of fd. It needs the npm packages.
 * @param {"find" | "grep"} tool
 */
export function piCanSearch(tool) {
  const create = { find: "createFindTool", grep: "createGrepTool" }[tool];
  const script = `
    import { ${create} } from ${importPath(`node_modules/@earendil-works/pi-coding-agent/dist/core/tools/${tool}.js`)};
    const { content } = await ${create}(process.cwd()).execute("probe", { pattern: "needle" });
    process.exitCode = content[0].text.includes("needle") ? 0 : 1;`;
  // A version manager's `node` may not start without the user's home folder.
  const node = output("node", ["--print", "process.execPath"]) ?? "node";
  return succeed({ "probe.mjs": script, needle: "needle" }, () => [[node, "probe.mjs"]], sandboxVariables);
}
