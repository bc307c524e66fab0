// Finds the tools that a task needs and puts the missing ones in a cache. Nothing is installed
// system-wide, except that rustup is asked to add the wasm32 target to its own toolchain, and apt
// for the browsers when the tests run as root.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import * as probes from "./probes.mjs";
import { output, root, run, say, TaskError } from "./shell.mjs";

export const WASM_TARGET = "wasm32-unknown-unknown";
export const cache =
  process.env.CHALIN_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "chalin");

const manifest = readFileSync(join(root, "Cargo.toml"), "utf8");
const bindgenVersion = manifest.match(/^wasm-bindgen = "=(.+)"/m)?.[1] ?? "";
const oldestRust = manifest.match(/^rust-version = "(.+)"/m)?.[1] ?? "";
export const OLDEST_PI = readFileSync(join(root, "js/pi/version.ts"), "utf8").match(/OLDEST_PI = "(.+)"/)?.[1] ?? "";
/** A Pi that Chalin must refuse. It lacks much of what the host imports. */
export const UNSUPPORTED_PI = "0.80.10";
const OLDEST_NODE = "22.19";
const OLDEST_BINARYEN = 121;
const OLDEST_PYTHON = "3.10";
const BUN = "1.5";
const BUN_PACKAGE = `@oven/bun-${process.platform}-${process.arch === "arm64" ? "aarch64" : process.arch}`;
const VITE = "7.3.1";
const PUPPETEER = "26.3.0";
const OLDEST_FIREFOX = "140.0";
const CONDA_RUST = "1.96.0";

/**
 * @typedef {object} Installer
 * @property {string} needs The program that does the installing.
 * @property {(folder: string) => string[]} args
 * @property {string[]} [first] The arguments of a run that comes before.
 * @property {boolean} [isSystemWide]
 *
 * @typedef {object} Tool
 * @property {string} label
 * @property {string} folder Its place in the cache.
 * @property {string} [bin] Where its programs are in that folder, if not in bin.
 * @property {boolean} [needsPackages] Whether `works` uses the npm packages.
 * @property {() => boolean} works
 * @property {Installer[]} installers Tried in order.
 * @property {string} byHand What to run when no installer is there.
 */

/**
 * @param {string[]} packages
 * @returns {Installer}
 */
const conda = (...packages) => ({
  needs: "micromamba",
  args: (folder) => [
    "create",
    "--yes",
    "--quiet",
    "--prefix",
    folder,
    "--override-channels",
    "-c",
    "conda-forge",
    ...packages,
  ],
});

/**
 * @param {string[]} crate
 * @returns {Installer}
 */
const cargo = (...crate) => ({ needs: "cargo", args: (folder) => ["install", "--quiet", "--root", folder, ...crate] });

/**
 * Only as root, as in a container: a task never asks for a password.
 * @param {string} name
 * @returns {Installer[]}
 */
const apt = (name) =>
  process.getuid?.() === 0
    ? [
        {
          needs: "apt-get",
          isSystemWide: true,
          first: ["update", "-qq"],
          args: () => ["install", "-qq", "--yes", "--no-install-recommends", name],
        },
      ]
    : [];

/** @param {string} program */
const runs = (program) => output(program, ["--version"]) !== undefined;

/**
 * @param {string} program
 * @param {string} oldest
 */
function atLeast(program, oldest) {
  const version = output(program, ["--version"])?.match(/\d+\.\d+/)?.[0];
  return version !== undefined && version.localeCompare(oldest, "en", { numeric: true }) >= 0;
}

const nodeWorks = () => atLeast("node", OLDEST_NODE) && probes.nodeRunsTypeScript();

/** @satisfies {Record<string, Tool>} */
const TOOLS = {
  rust: {
    label: `Rust ${oldestRust} or later with the ${WASM_TARGET} target`,
    folder: "rust",
    works: () => atLeast("rustc", oldestRust) && probes.rustCompilesFor(WASM_TARGET),
    installers: [
      { needs: "rustup", isSystemWide: true, args: () => ["target", "add", WASM_TARGET] },
      conda(`rust=${CONDA_RUST}`, `rust-std-${WASM_TARGET}=${CONDA_RUST}`),
    ],
    byHand: `install rustup (https://rustup.rs), then: rustup update && rustup target add ${WASM_TARGET}`,
  },
  linker: {
    label: "a C compiler that rustc can link with",
    folder: "linker",
    works: probes.rustLinks,
    installers: [],
    byHand: "apt-get install build-essential (macOS: xcode-select --install)",
  },
  rustLinters: {
    label: "rustfmt and clippy",
    folder: "rust",
    works: probes.rustLintersRun,
    installers: [{ needs: "rustup", isSystemWide: true, args: () => ["component", "add", "rustfmt", "clippy"] }],
    byHand: "rustup component add rustfmt clippy",
  },
  clang: {
    label: "clang for wasm32, and llvm-ar",
    folder: "clang",
    works: () => probes.clangCompilesFor(WASM_TARGET),
    installers: [conda("clang", "llvm-tools")],
    byHand: "apt-get install clang llvm (macOS: brew install llvm, and put its bin folder on PATH)",
  },
  bindgen: {
    label: `wasm-bindgen ${bindgenVersion}`,
    folder: `wasm-bindgen-${bindgenVersion}`,
    works: () => output("wasm-bindgen", ["--version"])?.split(" ")[1] === bindgenVersion,
    installers: [cargo("wasm-bindgen-cli", "--version", bindgenVersion, "--debug", "--bin", "wasm-bindgen")],
    byHand: `cargo install wasm-bindgen-cli --version ${bindgenVersion}`,
  },
  binaryen: {
    label: `wasm-opt ${OLDEST_BINARYEN} or later`,
    folder: "binaryen",
    works: () =>
      Number(output("wasm-opt", ["--version"])?.match(/\d+/)?.[0]) >= OLDEST_BINARYEN && probes.wasmOptOptimises(),
    installers: [conda(`binaryen=${OLDEST_BINARYEN}`)],
    byHand: "npm install --global binaryen (macOS: brew install binaryen)",
  },
  node: {
    label: `Node.js ${OLDEST_NODE} or later, with TypeScript and SQLite`,
    folder: "node",
    works: nodeWorks,
    installers: [conda("nodejs=24")],
    byHand: "install Node.js 24 (https://nodejs.org), for example: nvm install 24",
  },
  ripgrep: {
    label: "a ripgrep that Pi's grep tool can use",
    folder: "ripgrep",
    needsPackages: true,
    works: () => probes.piCanSearch("grep"),
    installers: [conda("ripgrep"), cargo("ripgrep")],
    byHand: "apt-get install ripgrep (macOS: brew install ripgrep)",
  },
  fd: {
    label: "an fd that Pi's find tool can use",
    folder: "fd",
    needsPackages: true,
    works: () => probes.piCanSearch("find"),
    installers: [conda("fd-find"), cargo("fd-find")],
    byHand: "cargo install fd-find (macOS: brew install fd). Debian 12's package is too old.",
  },
  bun: {
    label: `Bun ${BUN} or later, with SQLite`,
    folder: "bun",
    bin: `node_modules/${BUN_PACKAGE}/bin`,
    works: () => atLeast("bun", BUN) && probes.bunOpensSqlite(),
    // conda-forge's build cannot load bun:sqlite.
    installers: [{ needs: "npm", args: (folder) => ["install", "--prefix", folder, `${BUN_PACKAGE}@~${BUN}.0`] }],
    byHand: "npm install --global bun",
  },
  tmux: {
    label: "tmux 3.2 or later",
    folder: "tmux",
    works: probes.tmuxDrivesTerminal,
    installers: [conda("tmux")],
    byHand: "apt-get install tmux (macOS: brew install tmux)",
  },
  unzip: {
    label: "unzip",
    folder: "unzip",
    works: () => output("unzip", ["-v"]) !== undefined,
    installers: apt("unzip"),
    byHand: "apt-get install unzip",
  },
  chromium: {
    label: "a Chromium that starts headless",
    folder: "chromium",
    needsPackages: true,
    works: probes.chromiumOpensPage,
    installers: apt("chromium"),
    byHand: "apt-get install chromium (macOS: brew install --cask chromium)",
  },
  firefox: {
    label: `Firefox ${OLDEST_FIREFOX} or later`,
    folder: "firefox",
    works: () => ["firefox-esr", "firefox"].some((name) => atLeast(name, OLDEST_FIREFOX)),
    installers: apt("firefox-esr"),
    byHand: "apt-get install firefox-esr (macOS: brew install --cask firefox)",
  },
  python: {
    label: `Python ${OLDEST_PYTHON} or later, with SQLite`,
    folder: "python",
    works: () => atLeast("python3", OLDEST_PYTHON) && probes.pythonHasModules(),
    installers: [conda("python=3.12")],
    byHand: "apt-get install python3 (macOS: brew install python)",
  },
  venv: {
    label: "a Python that can make a venv with pip",
    folder: "python",
    works: () => output("python3", ["-c", "import ensurepip, venv"]) !== undefined,
    installers: [conda("python=3.12")],
    byHand: "apt-get install python3-venv (macOS: brew install python)",
  },
  uv: {
    label: "uv",
    folder: "uv",
    works: () => runs("uv"),
    installers: [conda("uv")],
    byHand: "pip install uv (macOS: brew install uv)",
  },
  pnpm: {
    label: "pnpm 10 or later",
    folder: "pnpm",
    bin: "node_modules/.bin",
    works: () => atLeast("pnpm", "10.0"),
    installers: [{ needs: "npm", args: (folder) => ["install", "--prefix", folder, "pnpm@10"] }],
    byHand: "npm install --global pnpm",
  },
  composer: {
    label: "Composer, with PHP",
    folder: "composer",
    works: () => output("composer", ["--version", "--no-interaction"]) !== undefined,
    installers: apt("composer"),
    byHand: "apt-get install composer (macOS: brew install composer)",
  },
  bubblewrap: {
    label: "a bubblewrap that can make a sandbox",
    folder: "bubblewrap",
    works: probes.bubblewrapConfines,
    installers: [conda("bubblewrap"), ...apt("bubblewrap")],
    byHand: "apt-get install bubblewrap, and let it make user namespaces",
  },
  git: {
    label: "git 2.38 or later",
    folder: "git",
    works: probes.gitMergesTrees,
    installers: [conda("git")],
    byHand: "apt-get install git (macOS: brew install git)",
  },
};

/** @type {Set<keyof typeof TOOLS>} */
const provided = new Set();

/**
 * Makes each named tool available on this process's PATH.
 * @param {(keyof typeof TOOLS)[]} names
 */
export function needTools(...names) {
  for (const name of names) {
    if (!provided.has(name)) provide(TOOLS[name]);
    provided.add(name);
  }
}

/**
 * Tries for a tool that a task can do without, and says whether it is there.
 * @param {keyof typeof TOOLS} name
 * @param {string} consequence
 */
export function wantTool(name, consequence) {
  try {
    needTools(name);
    return true;
  } catch (error) {
    if (!(error instanceof TaskError)) throw error;
    say(`${error.message}\nGoing on without it: ${consequence}.`);
    return false;
  }
}

/** @param {Tool} tool */
function provide(tool) {
  if (tool.needsPackages) needPackages();
  if (tool.works()) return;
  const folder = join(cache, tool.folder);
  process.env.PATH = `${join(folder, tool.bin ?? "bin")}${delimiter}${process.env.PATH}`;
  if (tool.works()) return;

  for (const { needs, args, first, isSystemWide } of tool.installers.filter((installer) => runs(installer.needs))) {
    say(`${tool.label}: none here, installing with ${needs}${isSystemWide ? "" : ` into ${folder}`}`);
    // An interrupted install leaves a folder that micromamba refuses to reuse.
    if (needs === "micromamba") rmSync(folder, { recursive: true, force: true });
    try {
      if (first) run(needs, first, { stdio: ["ignore", 2, 2] });
      run(needs, args(folder), { stdio: ["ignore", 2, 2] });
    } catch (error) {
      say(/** @type {Error} */ (error).message);
    }
    if (tool.works()) return;
  }
  throw new TaskError(
    `Missing: ${tool.label}. It could not be installed from here.\nTo install it yourself: ${tool.byHand}`,
  );
}

/**
 * The program of one major version of Node, which the package's tests run beside the one on PATH.
 * @param {number} major
 */
export function nodeProgram(major) {
  const path = process.env.PATH;
  const folder = `node-${major}`;
  try {
    provide({
      label: `Node.js ${major}`,
      folder,
      works: () => output("node", ["--version"])?.startsWith(`v${major}.`) === true && nodeWorks(),
      installers: [conda(`nodejs=${major}`)],
      byHand: `unpack Node.js ${major} (https://nodejs.org) into ${join(cache, folder)}`,
    });
    return output("node", ["--print", "process.execPath"]) ?? "node";
  } finally {
    process.env.PATH = path;
  }
}

/** The script behind the `vite` command. One test needs it, so it is no development package. */
export const viteScript = () => join(cachedFolder("vite", VITE), "node_modules/vite/bin/vite.js");

/** It drives an ordinary Firefox in one test. Playwright needs a patched build, or one that is newer than the ESR. */
export const loadPuppeteer = () => cachedPackage("puppeteer-core", PUPPETEER);

/**
 * The script behind the `pi` command of one release, for the tests that run an older Pi.
 * @param {string} version
 */
export function piScript(version) {
  const name = "@earendil-works/pi-coding-agent";
  const folder = join(cachedFolder(name, version), "node_modules", name);
  return join(folder, JSON.parse(readFileSync(join(folder, "package.json"), "utf8")).bin.pi);
}

/** Installs the development packages, Pi among them, unless they match the lock file already. */
export function needPackages() {
  const stamp = join(root, "node_modules", ".chalin-lock-hash");
  const wanted = createHash("sha256")
    .update(readFileSync(join(root, "package-lock.json")))
    .digest("hex");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;
  say("installing the npm packages");
  run("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], {
    stdio: ["ignore", 2, 2],
    shell: process.platform === "win32",
  });
  writeFileSync(stamp, wanted);
}

/**
 * Loads an npm package that only one test, benchmark or evaluator needs, fetching it into the cache first.
 * @param {string} name
 * @param {string} version
 * @returns {unknown}
 */
export function cachedPackage(name, version) {
  return createRequire(join(cachedFolder(name, version), "index.js"))(name);
}

/**
 * @param {string} name
 * @param {string} version
 */
function cachedFolder(name, version) {
  const folder = join(cache, `${name.split("/").at(-1)}-${version}`);
  if (!existsSync(join(folder, "package-lock.json"))) {
    say(`installing ${name} ${version} into ${folder}`);
    run("npm", ["install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", `${name}@${version}`], {
      stdio: ["ignore", 2, 2],
    });
  }
  return folder;
}
