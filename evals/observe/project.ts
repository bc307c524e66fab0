// A throw-away project in which real Pi answers prompts, with a live model or a scripted one.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { runProcess } from "../../js/pi/process.ts";
import { startModelServer } from "../../scripts/harness/model-server.ts";
import { CHECKOUT, PI, Sandbox, WINDOWS } from "../../scripts/harness/sandbox.ts";
import type { LiveModel } from "./options.ts";
import { type Play, scriptOf } from "./play.ts";

const TEST_SECONDS = 180;
const GRACE_MS = 10_000;
/** These would make the result depend on the user's set-up, or lead a trial out of its folder. */
const WITHHELD = /^(PI_CHALIN_|ENGRAM_|PI_MODE$|GIT_|XDG_CACHE_HOME$|CARGO_TARGET_DIR$|NODE_TEST_CONTEXT$|npm_)/;

export interface File {
  name: string;
  text: string;
}

export interface Episode {
  session: string;
  journals: File[];
  exitCode: number | null;
  stderr: string;
  timedOut: boolean;
  seconds: number;
}

export interface Asking {
  bare?: boolean;
  /** Prompts with the same name share a session. */
  session?: string;
  limitSeconds?: number;
  /** Pi gets the signal as soon as this holds. */
  stop?: [signal: NodeJS.Signals, when: () => boolean];
  /** Gets what Pi printed. */
  printed?(stream: string): void;
}

export interface Setting {
  files: Record<string, string>;
  /** Without one, the play is performed. */
  live?: LiveModel;
  play: Play;
  stepDelayMs: number;
}

export class Project {
  readonly sandbox: Sandbox;
  readonly #env: NodeJS.ProcessEnv;
  readonly #modelArgs: string[] = [];

  constructor(sandbox: Sandbox, live: LiveModel | undefined) {
    this.sandbox = sandbox;
    // rustup would look for its toolchains in the throw-away home.
    sandbox.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
    this.#env = sandbox.env;
    if (!live) return;
    const own = Object.entries(process.env).filter(([name]) => !WITHHELD.test(name));
    const agentDir = (process.env.PI_CODING_AGENT_DIR || "~/.pi/agent").replace(/^~(?=\/)/, homedir());
    // A live model is not on loopback.
    const { NODE_OPTIONS: _loopbackOnly, ...variables } = sandbox.env;
    this.#env = { ...Object.fromEntries(own), ...variables, PI_CODING_AGENT_DIR: agentDir };
    this.#modelArgs = ["--model", live.name, ...(live.thinking ? ["--thinking", live.thinking] : [])];
  }

  /** Nothing for a file that is not there. */
  read(path: string): string {
    const file = resolve(this.sandbox.project, path);
    return existsSync(file) ? readFileSync(file, "utf8") : "";
  }

  readJson(path: string): unknown {
    return JSON.parse(this.read(path) || "null");
  }

  /** Oldest first. */
  journals(): File[] {
    const folder = this.sandbox.privateFile("runs");
    const names = existsSync(folder) ? readdirSync(folder).filter((name) => name.endsWith(".jsonl")) : [];
    return names.sort().map((name) => ({ name, text: this.read(join(folder, name)) }));
  }

  async exitCodeOf([program = "", ...args]: string[]): Promise<number | null> {
    // `env -i` keeps the user's credentials from code that a model wrote.
    const variables = Object.entries(this.sandbox.env).map(([name, value]) => `${name}=${value}`);
    const run = { program: "env", args: ["-i", ...variables, program, ...args], cwd: this.sandbox.project };
    const signal = AbortSignal.timeout(TEST_SECONDS * 1000);
    try {
      return (await runProcess({ ...run, input: "", environment: {}, secrets: [] }, signal)).exitCode;
    } catch (error) {
      if (signal.aborted) return null;
      throw error;
    }
  }

  /** One Pi without a UI, and with none of the user's extensions, skills or instructions. */
  async ask(
    prompt: string,
    { bare, session = "session", limitSeconds = 120, stop, printed }: Asking = {},
  ): Promise<Episode> {
    const file = `../${session}.jsonl`;
    const args = [
      ...["--mode", "json", "--session", join(this.sandbox.project, file), ...this.#modelArgs],
      ...["--no-extensions", "--no-mcp", "--no-skills", "--no-prompt-templates", "--no-context-files"],
      ...(bare ? [] : ["--extension", CHECKOUT, "--chalin-approve", "high"]),
    ];
    const began = performance.now();
    const pi = spawn(process.execPath, [PI, ...args, prompt], { cwd: this.sandbox.project, env: this.#env });
    pi.stdin.end();
    let [timedOut, stoppedAt] = [false, Number.POSITIVE_INFINITY];
    const watch = setInterval(() => {
      if (performance.now() > stoppedAt + GRACE_MS) pi.kill("SIGKILL");
      if (pi.killed) return;
      timedOut = performance.now() > began + limitSeconds * 1000;
      if (!timedOut && !stop?.[1]()) return;
      stoppedAt = performance.now();
      pi.kill(timedOut ? "SIGTERM" : stop?.[0]);
    }, 20);
    const ended = once(pi, "close").finally(() => clearInterval(watch));
    const [stream, stderr] = await Promise.all([text(pi.stdout), text(pi.stderr), ended]);
    const seconds = (performance.now() - began) / 1000;
    printed?.(stream);
    return { session: this.read(file), journals: this.journals(), exitCode: pi.exitCode, stderr, timedOut, seconds };
  }
}

export async function inProject<Observed>(
  { files, live, play, stepDelayMs }: Setting,
  observe: (project: Project) => Promise<Observed>,
): Promise<Observed> {
  const server = live ? undefined : await startModelServer(scriptOf(play, stepDelayMs), WINDOWS);
  const sandbox = new Sandbox(server?.url);
  try {
    sandbox.write(files);
    sandbox.commitAll();
    return await observe(new Project(sandbox, live));
  } finally {
    server?.close();
    sandbox.remove();
  }
}
