// A project on real files and real git whose writers run one shell command each, without Pi.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { headless } from "../../../scripts/harness/headless.ts";
import { Sandbox } from "../../../scripts/harness/sandbox.ts";
import { scriptedSteps } from "../../../scripts/harness/scripted-steps.ts";

/** Every file and link below a folder, ignored ones too, without the state of git and Chalin. */
export function everyByte(folder: string, found = {}, prefix = "") {
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const [path, name] = [join(folder, entry.name), prefix + entry.name];
    if (name === ".git" || name === ".pi-chalin") continue;
    if (entry.isDirectory()) everyByte(path, found, `${name}/`);
    else if (entry.isSymbolicLink()) found[name] = fs.readlinkSync(path);
    else found[name] = createHash("sha256").update(fs.readFileSync(path)).digest("hex");
  }
  return found;
}

/** The project's folder has a space in its name, and `linked` is a way to it through a link. */
export async function project(t, files, { settings = {}, wrap = undefined, name = "my app" } = {}) {
  const sandbox = new Sandbox();
  const tree = join(sandbox.project, name);
  const config = { safety: { approvalRiskThreshold: "none" }, ...settings };
  sandbox.write({ "../home/.pi/chalin/config.json": config });
  const write = (more) =>
    sandbox.write(Object.fromEntries(Object.entries(more).map(([at, it]) => [join(name, at), it])));
  write(files);
  fs.symlinkSync(sandbox.project, join(sandbox.root, "link"));
  const git = (...args) => sandbox.git("-C", tree, ...args);
  const inherited = { ...process.env };
  const variables = ({ names }) =>
    Object.fromEntries(names.flatMap((it) => (process.env[it] ? [[it, process.env[it]]] : [])));
  const ports = { ...scriptedSteps(tree), "session.variables": variables };
  // Commands must have the home folder that the sandbox is made for, and still find the toolchain.
  process.env.RUSTUP_HOME ??= join(homedir(), ".rustup");
  Object.assign(process.env, { ENGRAM_PORT: sandbox.env.ENGRAM_PORT, HOME: sandbox.home });
  git("init", "--quiet");
  const core = await headless(tree, sandbox.home, ports, wrap);
  t.after(async () => {
    await core.close();
    for (const variable of Object.keys(process.env)) if (!(variable in inherited)) delete process.env[variable];
    Object.assign(process.env, inherited);
    sandbox.remove();
  });
  const route = (steps, more = {}) => core.tool("chalin_route", { task: "t", topology: "parallel", steps, ...more });
  return {
    sandbox,
    core,
    tree,
    linked: join(sandbox.root, "link", name),
    git,
    write,
    route,
    read: (file) => fs.readFileSync(join(tree, file), "utf8"),
    sh: (command, cwd = tree) =>
      execFileSync("bash", ["--norc", "-ec", command], { cwd, encoding: "utf8", stdio: "pipe" }),
    commit() {
      git("add", "--all");
      git("commit", "--quiet", "--message=Start");
    },
    /** Runs a writer beside one that changes nothing, so that it gets a worktree. */
    async apart(command, more = {}) {
      const { text, details } = await route([writer(command, more), writer("true", { expectChanges: false })]);
      assert.ok(details?.run?.steps[0].isolated, text);
      return { text, ...details.run.steps[0] };
    },
  };
}

export const writer = (command, more = {}) => ({ agent: "worker", task: `$ ${command}`, ...more });
