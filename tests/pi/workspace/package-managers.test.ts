// Real package managers in a writer's worktree. Every package is local, so none of them needs a registry.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { everyByte, project, writer } from "../harness/own-copies.ts";

/**
 * `source` holds the number 1, and `check(n)` passes only if the installed project gives n.
 * Each of `installs` changes what is installed, and then proves that it has.
 */
async function prove(it, { source, check, installs, folder }) {
  const set = (number) => `echo '${it.read(source).trim().replace("1", number)}' > ${source}`;
  it.commit();
  it.sh(check(1));
  const start = everyByte(it.tree);

  const wrong = await it.apart(set(3), { verify: [check(1)] });
  assert.equal(wrong.status, "failed", wrong.text);
  assert.match(wrong.text, /gave 3/);
  assert.deepEqual(everyByte(it.tree), start);

  for (const install of installs) {
    const { text, status } = await it.apart(`${install} && git checkout -q -- . && git clean -qfd && echo ok > done`);
    assert.equal(status, "complete", text);
    if (folder) assert.ok(text.includes(`run the install again for: ${folder}`), text);
    it.sh("rm done");
    assert.deepEqual(everyByte(it.tree), start, install);
  }

  const right = await it.apart(set(2), { verify: [check(2)] });
  assert.equal(right.status, "complete", right.text);
  assert.doesNotMatch(right.text, /install again|took turns/);
  it.sh(check(2));
}

/** A build backend that needs nothing installed. Its editable install names the sources, as setuptools' does. */
const backend = (name) => `import os, zipfile
def build(folder, files):
    info = "${name}-1.dist-info/"
    files[info + "METADATA"] = "Metadata-Version: 2.1\\nName: ${name}\\nVersion: 1\\n"
    files[info + "WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[info + "RECORD"] = "".join(file + ",,\\n" for file in [*files, info + "RECORD"])
    with zipfile.ZipFile(os.path.join(folder, "${name}-1-py3-none-any.whl"), "w") as wheel:
        for file, text in files.items(): wheel.writestr(file, text)
    return "${name}-1-py3-none-any.whl"
def build_wheel(folder, *_, **__): return build(folder, {"${name}.py": ""})
def build_editable(folder, *_, **__):
    scripts = "[console_scripts]\\ngreet = app:main\\n"
    return build(folder, {"app.pth": os.path.abspath("src") + "\\n", "app-1.dist-info/entry_points.txt": scripts})
`;
const pyproject = (name) =>
  `[project]\nname = "${name}"\nversion = "1"\n[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n`;
const PYTHON = {
  ...Object.fromEntries(
    Object.entries({ app: ".", old: "old", new: "new" }).flatMap(([name, folder]) => [
      [`${folder}/pyproject.toml`, pyproject(name)],
      [`${folder}/backend.py`, backend(name)],
    ]),
  ),
  ".gitignore": "__pycache__/\n_version.py\n",
  "src/app/_version.py": "",
  "src/app/value.py": "VALUE = 1\n",
  "src/app/__init__.py": `import sys
from . import _version, value
def main(): sys.exit(None if str(value.VALUE) == sys.argv[1] else f"gave {value.VALUE}")
`,
};

function activate(it, environment) {
  Object.assign(process.env, {
    VIRTUAL_ENV: environment,
    PATH: `${environment}/bin:${process.env.PATH}`,
    PYTHONDONTWRITEBYTECODE: "1",
    PIP_NO_INDEX: "1",
    PIP_NO_CACHE_DIR: "1",
    PIP_DISABLE_PIP_VERSION_CHECK: "1",
    UV_OFFLINE: "1",
    UV_CACHE_DIR: join(it.sandbox.root, "uv"),
  });
}

const python = (install, uninstall) => ({
  source: "src/app/value.py",
  check: (number) => `greet ${number}`,
  folder: ".venv",
  installs: [`${install} -e . ./new && python -Ic 'import new'`, `${uninstall} old && ! python -Ic 'import old'`],
});

test("pip, in a venv that was made and activated through a link", async (t) => {
  const it = await project(t, { ...PYTHON, ".gitignore": `${PYTHON[".gitignore"]}.venv/\n` });
  activate(it, join(it.linked, ".venv"));
  it.sh(`python3 -m venv '${it.linked}/.venv' && pip install --no-build-isolation -e '${it.linked}' ./old`);
  await prove(it, python("pip install --no-build-isolation", "pip uninstall -y"));
});

test("uv, whose venv ignores itself", async (t) => {
  const it = await project(t, PYTHON, { name: "app" });
  activate(it, join(it.tree, ".venv"));
  it.sh("uv venv && uv pip install -e . ./old");
  await prove(it, python("uv pip install", "uv pip uninstall"));
  const { details } = await it.route([{ agent: "reviewer", task: "$ uv run python -c 'import app'" }], {
    topology: "single",
  });
  assert.equal(details.run.steps[0].commands[0].exitCode, 0);
});

test("a venv that is a link to a folder elsewhere", async (t) => {
  const it = await project(t, { ...PYTHON, ".gitignore": `${PYTHON[".gitignore"]}.venv\n` });
  const environment = join(it.sandbox.root, "environment");
  activate(it, environment);
  it.sh(`uv venv '${environment}' && ln -s '${environment}' .venv && uv pip install -e . ./old`);
  const start = everyByte(environment);
  await prove(it, python("uv pip install", "uv pip uninstall"));
  assert.deepEqual(everyByte(environment), start);
});

test("work that needs a new package is checked again with it, and still goes if it breaks another's", async (t) => {
  const it = await project(t, PYTHON);
  activate(it, join(it.tree, ".venv"));
  it.sh("uv venv && uv pip install -e .");
  it.commit();
  const packages = everyByte(join(it.tree, ".venv"));
  const needsNew = (check) =>
    writer("uv pip install ./new && echo 'import new' > src/app/extra.py", {
      verify: [`python -Ic 'import app.extra' && ${check}`],
    });
  const other = writer("echo 'VALUE = 2' > src/app/value.py", { verify: ["greet 2"] });
  const statuses = async (steps) => (await it.route(steps)).details.run.steps.map((step) => step.status);
  assert.deepEqual(await statuses([needsNew("greet 1"), other]), ["complete", "failed"]);
  assert.equal(it.read("src/app/value.py"), "VALUE = 1\n");
  // The installer's worktree stays, since a resume needs its packages.
  const worktrees = it.git("worktree", "list").trim().split("\n");
  assert.equal(worktrees.length, 2);

  it.sh("rm src/app/extra.py");
  assert.deepEqual(await statuses([needsNew("true"), other]), ["complete", "complete"]);
  assert.equal(it.read("src/app/extra.py"), "import new\n");
  const leavesBehind = writer("uv pip install ./new && echo a | tee a _version.py", { verify: ["cat _version.py"] });
  assert.deepEqual(await statuses([leavesBehind, writer("echo b > b")]), ["failed", "complete"]);
  assert.deepEqual(everyByte(join(it.tree, ".venv")), packages);
  assert.deepEqual(it.git("worktree", "list").trim().split("\n"), worktrees);
});

test("in a worktree, pip leaves alone a Python that is no venv", async (t) => {
  const it = await project(t, PYTHON);
  activate(it, join(it.sandbox.root, "python"));
  it.sh(`python3 -m venv '${it.sandbox.root}/python' && mv '${it.sandbox.root}'/python/lib/*/site-packages ../pip`);
  delete process.env.VIRTUAL_ENV;
  process.env.PYTHONPATH = join(it.tree, "../pip");
  it.sh(`rm -r '${it.sandbox.root}/python'`);
  it.commit();
  const verify = ["python3 -m pip install --dry-run --no-build-isolation ./new"];
  assert.match((await it.apart("echo a > a", { verify })).text, /Could not find an activated virtualenv/);
});

test("with an environment outside that imports the checkout, writers take turns and the gate says why", async (t) => {
  const it = await project(t, PYTHON);
  const environment = join(it.sandbox.root, "environment");
  activate(it, environment);
  it.commit();
  const steps = [writer("echo 'VALUE = 2' > src/app/value.py", { verify: ["greet 2"] }), writer("echo b > b")];
  const dryRun = async (more = {}) => (await it.route(steps, { dryRun: true, ...more })).text;
  it.sh(`uv venv '${environment}' && uv pip install ./old`);
  assert.match(await dryRun(), /take turns .* is active and outside the project/);
  delete process.env.VIRTUAL_ENV;
  assert.doesNotMatch(await dryRun(), /take turns/);
  process.env.VIRTUAL_ENV = environment;

  it.sh("uv pip install -e .");
  const reason = `because the Python environment ${environment} imports your checkout`;
  assert.ok((await dryRun()).includes(`Writers take turns in your tree, ${reason}`));
  assert.ok((await dryRun({ background: true })).includes(`in your tree and in the foreground, ${reason}`));
  const { text, details } = await it.route(steps, { background: true });
  assert.match(text, /^Route complete/);
  assert.deepEqual(
    details.run.steps.map((step) => step.isolated),
    [false, false],
  );
});

for (const [manager, link, add] of [
  ["npm", "*", "npm install --install-links"],
  ["pnpm", "workspace:*", "pnpm add -w"],
]) {
  test(`${manager} workspaces`, async (t) => {
    const dependencies = { own: link, old: "file:old" };
    const it = await project(t, {
      ".gitignore": "node_modules/\n",
      "package.json": { name: "root", workspaces: ["packages/*"], dependencies, scripts: { test: "own" } },
      "pnpm-workspace.yaml": "packages:\n  - packages/*\n",
      "packages/own/package.json": { name: "own", version: "1.0.0", bin: { own: "cli.js" } },
      "packages/own/index.js": "module.exports = 1;\n",
      "packages/own/cli.js": `#!/usr/bin/env node
if (require("own") != process.argv.at(-1)) throw \`gave \${require("own")}\`;\n`,
      ...Object.fromEntries(
        ["old", "new"].flatMap((name) => [
          [`${name}/package.json`, { name, version: "1.0.0" }],
          [`${name}/index.js`, ""],
        ]),
      ),
    });
    Object.assign(process.env, {
      npm_config_offline: "true",
      npm_config_audit: "false",
      npm_config_update_notifier: "false",
      npm_config_cache: join(it.sandbox.root, "npm"),
      XDG_DATA_HOME: join(it.sandbox.root, "data"),
      XDG_STATE_HOME: join(it.sandbox.root, "data"),
    });
    it.sh(`${manager} install`);
    await prove(it, {
      source: "packages/own/index.js",
      check: (number) => `${manager} test -- ${number}`,
      folder: "node_modules",
      installs: [`${add} file:new && ls node_modules/new/index.js`, `${manager} remove old && ! ls node_modules/old`],
    });
  });
}

test("Composer, with path repositories", async (t) => {
  const library = (name) => ({ name: `local/${name}`, version: "1.0.0", autoload: { files: ["value.php"] } });
  const it = await project(t, {
    ".gitignore": "/vendor/\n",
    "src/App.php": "<?php namespace App; class App { static function value() { return own(); } }\n",
    "check.php": `<?php require "vendor/autoload.php"; $value = App\\App::value();
if ($value != $argv[1]) { echo "gave $value"; exit(1); }\n`,
    ...Object.fromEntries(
      ["own", "old", "extra"].flatMap((name) => [
        [`packages/${name}/composer.json`, library(name)],
        [`packages/${name}/value.php`, `<?php function ${name}() { return 1; }\n`],
      ]),
    ),
    "composer.json": {
      repositories: [{ type: "path", url: "packages/*" }, { "packagist.org": false }],
      require: { "local/own": "*", "local/old": "*" },
      autoload: { "psr-4": { "App\\": "src/" } },
    },
  });
  Object.assign(process.env, {
    COMPOSER_HOME: join(it.sandbox.root, "composer"),
    COMPOSER_ALLOW_SUPERUSER: "1",
    COMPOSER_DISABLE_NETWORK: "1",
    COMPOSER_NO_INTERACTION: "1",
    COMPOSER_NO_AUDIT: "1",
  });
  it.sh("composer install");
  await prove(it, {
    source: "packages/own/value.php",
    check: (number) => `php check.php ${number}`,
    folder: "vendor",
    installs: [
      "composer require local/extra:1.0.0 && ls vendor/local/extra/value.php",
      "composer remove local/old && ! ls vendor/local/old",
    ],
  });
});

for (const way of ["a variable", "a config file"]) {
  test(`Cargo, with a target folder that ${way} shares`, async (t) => {
    const manifest = (name) => `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n`;
    const it = await project(t, {
      "Cargo.toml": `${manifest("app")}[dependencies]\nold = { path = "old" }\n`,
      "src/value.rs": "pub const VALUE: u8 = 1;\n",
      "src/main.rs": `mod value;
fn main() { assert!(std::env::args().nth(1) == Some(value::VALUE.to_string()), "gave {}", value::VALUE); }\n`,
      "old/Cargo.toml": manifest("old"),
      "old/src/lib.rs": "",
      "new/Cargo.toml": manifest("new"),
      "new/src/lib.rs": "",
    });
    const shared = join(it.sandbox.root, "target");
    process.env.CARGO_NET_OFFLINE = "true";
    delete process.env.CARGO_TARGET_DIR;
    delete process.env.RUST_BACKTRACE;
    if (way === "a variable") process.env.CARGO_TARGET_DIR = shared;
    else it.write({ ".cargo/config.toml": `[build]\ntarget-dir = "${shared}"\n` });
    it.sh("cargo build");
    await prove(it, {
      source: "src/value.rs",
      check: (number) => `cargo run --quiet -- ${number}`,
      installs: ["cargo add --path new && cargo remove old && cargo check"],
    });
    const built = everyByte(shared);
    await it.apart("cargo build && echo ok > done");
    assert.deepEqual(everyByte(shared), built);
  });
}
