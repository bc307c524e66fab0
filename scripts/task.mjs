// The entry point of every npm script.
import { join } from "node:path";
import { build } from "./build.mjs";
import { buildEntries, canBuildEntries, generateTypes } from "./entries.mjs";
import {
  loadPuppeteer,
  needPackages,
  needTools,
  nodeProgram,
  OLDEST_PI,
  piScript,
  UNSUPPORTED_PI,
  viteScript,
  WASM_TARGET,
  wantTool,
} from "./setup.mjs";
import { root, run, say, TaskError } from "./shell.mjs";

const [name = "", ...args] = process.argv.slice(2);

/**
 * @param {string} script
 * @param {string[]} scriptArgs
 */
const node = (script, ...scriptArgs) => run("node", [join(root, script), ...scriptArgs]);

/** Files in tests/pi. The first list also runs on the oldest supported Pi, and the second in `test:quick`. */
const MAIN_STORIES = ["routes/runs", "routes/resume", "kernel/providers", "guard/paths", "guard/other-extensions"];
const QUICK_STORIES = ["host/core", "routes/runs"];

/** @param {string[]} names */
const piTests = (names) => names.map((name) => `tests/pi/${name}.test.ts`);

/**
 * @param {string[]} files
 * @param {NodeJS.ProcessEnv} [variables]
 */
function nodeTests(files, variables = {}) {
  const env = { ...process.env, ...variables };
  run("node", ["--test", "--test-concurrency=2", "--test-timeout=900000", ...files], { env });
}

async function setup() {
  needTools("node");
  needPackages();
  needTools("ripgrep", "fd", "git");
  if (process.platform === "linux") wantTool("bubblewrap", "steps' commands will have no sandbox");
  await build();
}

function entries() {
  generateTypes();
  buildEntries();
}

/** @type {Record<string, () => void | Promise<void>>} */
const TASKS = {
  setup,
  async build() {
    await build();
    if (canBuildEntries()) entries();
  },
  prepack() {
    // A tarball must not lack its entries or have the larger module, as an install from git may.
    needPackages();
    needTools("binaryen");
  },
  async start() {
    await setup();
    node("scripts/start.ts", ...args);
  },
  async demo() {
    await setup();
    node("scripts/demo/demo.ts");
  },
  async playground() {
    await setup();
    node("scripts/playground/start.ts", ...args);
  },
  async screenshots() {
    await setup();
    needTools("tmux");
    node("scripts/screenshots/make.ts", ...args);
  },
  async bench() {
    // It measures the package as it is packed.
    needTools("binaryen");
    await setup();
    entries();
    node("scripts/bench/bench.ts", ...args);
  },
  async eval() {
    await setup();
    needTools("rust", "clang");
    if (args[0] === "all" || args[0]?.startsWith("workflow")) needTools("python");
    node("evals/observe/eval.ts", ...args);
  },
  async test() {
    needTools("binaryen");
    await setup();
    entries();
    needTools("bun", "tmux", "unzip", "chromium", "firefox", "python", "venv", "uv", "pnpm", "composer");
    if (process.platform === "linux") needTools("bubblewrap");
    // Fetched now, so that no two tests install one tool at once.
    for (const major of [22, 24]) nodeProgram(major);
    viteScript();
    loadPuppeteer();
    piScript(UNSUPPORTED_PI);
    const oldestPi = piScript(OLDEST_PI);

    // The ignored tests are those that read the outside data.
    const withData = process.env.CHALIN_EVAL_DATA ? ["--", "--include-ignored"] : [];
    run("cargo", ["test", "--locked", "--quiet", ...withData]);
    nodeTests(["repo", "pi/*", "fuzz", "browser"].map((folder) => `tests/${folder}/*.test.ts`));
    say(`running the main stories on Pi ${OLDEST_PI}, the oldest that Chalin supports`);
    nodeTests(piTests(MAIN_STORIES), { CHALIN_TEST_PI: oldestPi });
  },
  async "test:quick"() {
    await setup();
    generateTypes();
    run("cargo", ["test", "--locked", "--quiet", "--lib", "--test", "sim"]);
    nodeTests(["tests/repo/*.test.ts", ...piTests(QUICK_STORIES)]);
  },
  lint() {
    needTools("node", "rust", "linker", "clang", "rustLinters");
    needPackages();
    run("cargo", ["fmt", "--check"]);
    run("cargo", ["clippy", "--locked", "--quiet", "--all-targets", "--", "-D", "warnings"]);
    run("cargo", ["clippy", "--locked", "--quiet", "--lib", "--target", WASM_TARGET, "--", "-D", "warnings"]);
    generateTypes();
    node("node_modules/@biomejs/biome/bin/biome", "check", "--error-on-warnings");
    node("node_modules/typescript/bin/tsc");
    say("rustfmt, clippy, Biome and tsc found nothing");
  },
  format() {
    needTools("node", "rust", "rustLinters");
    needPackages();
    run("cargo", ["fmt"]);
    node("node_modules/@biomejs/biome/bin/biome", "check", "--write");
  },
};

try {
  const task = TASKS[name];
  if (!task) throw new TaskError(`Unknown task "${name}". Tasks: ${Object.keys(TASKS).join(", ")}.`);
  await task();
} catch (error) {
  if (!(error instanceof TaskError)) throw error;
  say(error.message);
  process.exitCode = 1;
}
