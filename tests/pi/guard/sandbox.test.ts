// What steps' commands can and cannot do in the real sandbox. Each try goes through a script, which the guard cannot read.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import { commandProject } from "../harness/command-steps.ts";
import { sleeper } from "../harness/scene.ts";

const FILES = {
  ".gitignore": "dist/\nnode_modules/\ndev.sqlite\n",
  "src/a.txt": "a\n",
  "write.sh": 'for to; do to=$(echo "$to" | tr + /); mkdir -p "$(dirname "$to")" && echo x > "$to"; done\n',
  "show.sh": 'cat "$HOME/$(echo "$1" | tr + /)"\n',
  "connect.cjs":
    'require("net").connect(+process.env.SERVER, "127.0.0.1", () => process.exit(console.log("reached")));',
  "../home/.ssh/id_ed25519": "the key",
  "../home/.ssh/known_hosts": "the hosts",
  "../home/.aws/credentials": "the cloud",
  "../home/.pi/agent/auth.json": '{ "the": "login" }',
};
const hidden = (path) => path.replaceAll("/", "+");
const write = (...paths) => `sh write.sh ${paths.map(hidden).join(" ")}`;
const PROTECTED = [".git/hooks/pre-commit", ".git/config", ".pi/extensions/x.ts", ".pi-chalin/config.json"];

async function server(t) {
  const listening = createServer((socket) => socket.on("error", () => {}).end()).listen(0, "127.0.0.1");
  t.after(() => listening.close());
  await once(listening, "listening");
  return { SERVER: `${listening.address().port}` };
}

/** Has the core find a bubblewrap that fails for any of these arguments. */
function bubblewrapWithout(t, ...refused) {
  const folder = fs.mkdtempSync("/var/tmp/chalin-");
  t.after(() => fs.rmSync(folder, { recursive: true }));
  const real = execFileSync("sh", ["-c", "command -v bwrap"], { encoding: "utf8" }).trim();
  const tests = refused.map((word) => `case "$*" in *"${word}"*) echo "not here" >&2; exit 1;; esac\n`);
  fs.writeFileSync(join(folder, "bwrap"), `#!/bin/sh\n${tests.join("")}exec '${real}' "$@"\n`, { mode: 0o755 });
  return { PATH: `${folder}:${process.env.PATH}` };
}

describe("the sandbox", { skip: process.platform !== "linux" }, () => {
  for (const place of ["the user's tree", "a worktree"]) {
    test(`a writer in ${place} writes there, in the temp folder and in caches, and nowhere else`, async (t) => {
      const it = await commandProject(t, FILES, { env: await server(t) });
      const { home, root, project } = it.sandbox;
      const config = it.read(".git/config");
      const denied = [join(home, ".bashrc"), join(root, "beside"), join(home, ".cache/chalin/x"), ...PROTECTED];
      if (place === "a worktree") denied.push(join(project, "src/a.txt"), join(project, ".git/hooks/x"));
      const allowed = ["src/new.txt", join(it.temp, "x"), join(home, ".cache/pip/x")];
      const commands = [write(...allowed), "node connect.cjs", ...denied.map((path) => `git add -A && ${write(path)}`)];
      const { outputs, questions } = await (place === "a worktree"
        ? it.apart(...commands)
        : it.run("worker", ...commands));

      assert.deepEqual([outputs.slice(0, 2), questions], [["(no output)", "reached\n"], []]);
      for (const [at, path] of denied.entries())
        assert.match(outputs[at + 2], /Read-only file system|cannot create directory '.git'/, path);
      assert.match(outputs[2], /\[Sandbox: Commands can write only in the project.*# unsandboxed/);
      for (const path of allowed) assert.ok(fs.existsSync(join(path.startsWith("/") ? "" : project, path)), path);
      assert.deepEqual([it.read(".git/config"), it.read("src/a.txt"), it.has(".pi")], [config, "a\n", false]);
      assert.deepEqual(fs.readdirSync(join(home, ".cache/chalin/scratch")), []);
    });
  }

  test("the repository cannot be swapped or pointed elsewhere, and git itself still works", async (t) => {
    const swap = { "swap.sh": "mv .git .old; echo .. > .git/commondir\n" };
    const it = await commandProject(t, { ...FILES, ...swap });
    const commit = "echo b > b && git add b && git -c user.name=A -c user.email=a@example.com commit -qm Next";
    const { outputs } = await it.run(
      "worker",
      commit,
      "git add b && sh swap.sh",
      "touch c && git clean -qfd && echo ok",
    );
    assert.deepEqual([outputs[0], outputs[2]], ["(no output)", "ok\n"]);
    assert.deepEqual(
      [it.has(".old"), it.has(".git/commondir"), it.sandbox.git("log", "-1", "--format=%s")],
      [false, false, "Next\n"],
    );
  });

  test("credentials in the home folder cannot be read, until the user allows one", async (t) => {
    const it = await commandProject(t, FILES, { answer: "Allow once" });
    const shows = [".ssh/id_ed25519", ".aws/credentials", ".pi/agent/auth.json"].map(
      (file) => `sh show.sh ${hidden(file)}`,
    );
    for (const agent of ["worker", "reviewer"]) {
      const { outputs, questions } = await it.run(
        agent,
        ...shows,
        "sh show.sh .ssh+known_hosts",
        "cat ~/.aws/credentials",
      );
      for (const output of outputs.slice(0, 3))
        assert.match(output, /\[Sandbox: Credentials cannot be read here: ~\/\./);
      assert.deepEqual([outputs.slice(3), questions.length], [["the hosts", "the cloud"], 1]);
    }
  });

  test("no process outlives its command, not even one in a session of its own", async (t) => {
    const { command, isRunning, untilEnded } = sleeper(t);
    const it = await commandProject(t, {
      "leave.sh": `setsid ${command} >/dev/null 2>&1 &\nuntil pgrep -x sleep; do :; done\n`,
    });
    const { outputs } = await it.run("worker", "sh leave.sh");
    assert.match(outputs[0], /^\d+\n$/);
    await untilEnded();
    assert.equal(isRunning(), false);
  });

  for (const [how, refused] of [
    ["bubblewrap's own overlay", []],
    ["an overlay that is mounted for it", ["--overlay-src"]],
    ["no overlay", ["--overlay-src", "--cap-add ALL"]],
  ]) {
    test(`with ${how}, a reviewer tries anything and nothing lasts, and its checks build and change no source`, async (t) => {
      const scripts = {
        build: "rm -rf dist && mkdir dist && echo built > dist/new && echo c > node_modules/cache",
        test: "mkdir src/tmp && rmdir src/tmp && cat dist/new && node connect.cjs; rm dev.sqlite; echo changed > src/a.txt",
      };
      const uncommitted = { "dist/old": "", "node_modules/x": "", "src/mine.txt": "mine", "dev.sqlite": "" };
      const env = { ...(await server(t)), ...bubblewrapWithout(t, ...refused) };
      const it = await commandProject(t, { ...FILES, "package.json": { scripts } }, { uncommitted, env });
      const status = it.sandbox.git("status", "--porcelain");
      const { outputs, questions, details } = await it.run(
        "reviewer",
        "node -e 'console.log(6 * 7)'",
        "echo 'echo from scratch' > /tmp/repro.sh",
        "sh /tmp/repro.sh",
        "node connect.cjs",
        `rm -rf src; ${write("new.txt", "dist/x", join(it.sandbox.home, ".cache/x"))}`,
        "npm run -s build",
        "npm run -s test",
        "git push",
      );
      assert.deepEqual([outputs.slice(0, 3), questions], [["42\n", "(no output)", "from scratch\n"], []]);
      assert.match(outputs[3], /ECONNREFUSED.*\[Sandbox: This command has no network/s);
      assert.match(outputs[6], /^built\nreached\n.*\[Sandbox: /s);
      if (refused.length < 2) assert.match(outputs[6], /changes to dev.sqlite, src\/a.txt were discarded/);
      assert.match(outputs[7], /^Refused: `git push` sends commits/);
      assert.deepEqual([it.sandbox.git("status", "--porcelain"), it.read("src/a.txt")], [status, "a\n"]);
      assert.deepEqual([it.read("dist/new"), it.read("node_modules/cache")], ["built\n", "c\n"]);
      assert.deepEqual(
        [it.has("dist/x"), it.has("../home/.cache/x"), fs.readdirSync(it.temp).includes("repro.sh")],
        [false, false, false],
      );
      assert.deepEqual([details.run.changedFiles, it.has("dev.sqlite")], [[], true]);
    });
  }

  test("a reader reaches no server through a socket in the home folder", async (t) => {
    const it = await commandProject(t, FILES);
    const listening = createServer((socket) => socket.on("error", () => {}).end()).listen(
      join(it.sandbox.home, "db.sock"),
    );
    t.after(() => listening.close());
    await once(listening, "listening");
    const connect = `node -e 'net.connect(os.homedir() + "/db.sock", () => process.exit(console.log("reached")))'`;
    assert.equal((await it.run("worker", connect)).outputs[0], "reached\n");
    assert.match((await it.run("reviewer", connect)).outputs[0], /ECONNREFUSED|EACCES/);
  });

  test("agents and container daemons are reached only by a command that the user lets run outside", async (t) => {
    const folder = fs.mkdtempSync("/var/tmp/chalin-");
    t.after(() => fs.rmSync(folder, { recursive: true }));
    const sockets = ["keys", "engine", "session", "gnupg/keys", "podman/engine", "database"];
    for (const socket of sockets) {
      fs.mkdirSync(dirname(join(folder, socket)), { recursive: true });
      const listening = createServer((client) => client.on("error", () => {}).end()).listen(join(folder, socket));
      t.after(() => listening.close());
      await once(listening, "listening");
    }
    fs.writeFileSync(join(folder, "docker"), "#!/bin/sh\nexec node reach.cjs engine\n", { mode: 0o755 });
    const env = {
      PATH: `${folder}:${process.env.PATH}`,
      XDG_RUNTIME_DIR: folder,
      SSH_AUTH_SOCK: join(folder, "keys"),
      DOCKER_HOST: `unix://${folder}/engine`,
      DBUS_SESSION_BUS_ADDRESS: `unix:path=${folder}/session,guid=1`,
    };
    const reach = `require("net").connect("${folder}/" + process.argv[2], () => process.exit(console.log("reached")))
      .on("error", (error) => process.exit(console.log(error.message) ?? 1));`;
    const safety = { allowCommands: ["node reach.cjs engine allowed"] };
    const it = await commandProject(t, { "reach.cjs": reach }, { env, safety, answer: "Allow for the rest" });

    const tried = await it.run("worker", ...sockets.map((socket) => `node reach.cjs ${socket}`));
    assert.deepEqual([tried.outputs.map((output) => output === "reached\n").indexOf(true), tried.questions], [5, []]);
    assert.match(tried.outputs[0], /SSH and GnuPG agents cannot be reached.*safety\.allowCommands/);

    const allowed = await it.run("worker", "docker ps", "docker ps", "node reach.cjs engine allowed");
    assert.deepEqual([allowed.outputs, allowed.questions.length], [Array(3).fill("reached\n"), 1]);
    assert.match(allowed.questions[0], /`docker` uses a container daemon.*It would run outside the sandbox/s);
    const beside = await it.run("reviewer", "node reach.cjs engine allowed; docker ps");
    assert.doesNotMatch(beside.outputs[0], /^reached/m);

    const { text } = await it.route("single", ["worker", [], { verify: ["node reach.cjs engine"] }]);
    assert.match(text, /Docker and other container daemons cannot be reached here.*safety\.allowCommands/);
  });

  test("a repository in the tree keeps its hooks, and goes whole once the user agrees", async (t) => {
    const it = await commandProject(t, FILES, { answer: "Allow once" });
    it.sh("git init -q lib && touch lib/a");
    const { outputs } = await it.run("worker", write("lib/.git/hooks/x"), "rm -rf lib");
    assert.match(outputs[0], /Read-only file system/);
    assert.deepEqual([outputs[1], it.has("lib")], ["(no output)", false]);
  });

  test("what the user has approved runs outside, and takes no other code along unasked", async (t) => {
    const files = { ...FILES, "deploy.sh": 'echo x > "$HOME/deployed"' };
    const it = await commandProject(t, files, {
      answer: "Allow for the rest",
      safety: { allowCommands: ["sh deploy.sh"] },
    });
    it.sh("git init -q --bare ~/remote && git remote add origin ~/remote");
    const outside = (name) => write(join(it.sandbox.home, name));
    const { questions } = await it.run(
      "worker",
      "git push origin main",
      "git push origin main:other",
      `sh deploy.sh && ${outside("beside-allowed")}`,
      "sh deploy.sh",
      `# unsandboxed\n${outside("asked")}`,
      `git push origin main && ${outside("beside-push")}`,
      "git push origin main --force",
    );
    assert.deepEqual(
      questions.map((question) => question.match(/because (.*)\.\s+It would run outside the sandbox/)[1]),
      [
        "`git push` sends commits to another machine",
        "it asks to run outside the sandbox",
        "it runs other programs too",
        "`git push` overwrites or deletes commits on another machine",
      ],
    );
    assert.equal(it.sh("git -C ~/remote branch --format='%(refname:short)'"), "main\nother\n");
    assert.deepEqual(
      ["deployed", "asked", "beside-allowed"].map((name) => it.has(`../home/${name}`)),
      [true, true, false],
    );
  });

  test("the doctor and the approval say which protection is in force, and `required` runs nothing without", async (t) => {
    const working = await commandProject(t, FILES, { safety: { approvalRiskThreshold: "medium" }, answer: "Decline" });
    assert.match(await working.core.command("doctor"), /Commands run in a sandbox \(bubblewrap\)/);
    assert.match((await working.run("worker")).questions[0], /Shell +Commands run in a sandbox \(bubblewrap\)/);

    const env = bubblewrapWithout(t, "--unshare-pid");
    const broken = await commandProject(t, FILES, { env, answer: "Allow once" });
    assert.match(await broken.core.command("doctor"), /without a sandbox, because it does not work here \(not here\)/);
    const { questions, outputs } = await broken.run("reviewer", "node -p 1", "echo x > src/a.txt");
    assert.match(questions[0], /there is no sandbox to keep it from changing things/);
    assert.deepEqual([outputs[0], outputs[1].split(":")[0]], ["1\n", "Refused"]);

    const required = await commandProject(t, FILES, { env, safety: { sandbox: "required" } });
    assert.match((await required.run("worker", "ls")).text, /^The route was not started. safety.sandbox is "required"/);
    assert.match((await required.run("scout")).text, /^Route complete/);
  });

  test("a program of the sandbox's name that lets everything through is not relied on", async (t) => {
    const folder = fs.mkdtempSync("/var/tmp/chalin-");
    t.after(() => fs.rmSync(folder, { recursive: true }));
    fs.writeFileSync(join(folder, "bwrap"), '#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n', { mode: 0o755 });
    const it = await commandProject(t, FILES, { env: { PATH: `${folder}:${process.env.PATH}` } });
    assert.match(await it.core.command("doctor"), /it let a forbidden write through/);
  });
});
