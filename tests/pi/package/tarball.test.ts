// The package as it is consumed: packed once, and installed outside the checkout.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, sep } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { build } from "esbuild";
import { faultsOf, launchChromium, serve } from "../../../scripts/harness/browser.ts";
import { serveDependencies } from "../../../scripts/harness/registry.ts";
import { CHECKOUT, Sandbox } from "../../../scripts/harness/sandbox.ts";
import { nodeProgram, viteScript } from "../../../scripts/setup.mjs";
import { example } from "../../repo/pages.ts";
import { servePage } from "../harness/page-server.ts";
import { APPROVED, route, scene, step, write } from "../harness/scene.ts";

const RUNTIMES = { "Node 22": nodeProgram(22), "Node 24": nodeProgram(24), Bun: "bun" };
const FIXTURES = join(CHECKOUT, "tests/pi/fixtures/consumer");

const consumer = new Sandbox();
after(() => consumer.remove());
const run = async (program, args, cwd = consumer.project) => (await promisify(execFile)(program, args, { cwd })).stdout;

const [packed] = JSON.parse(
  await run("npm", ["pack", "--json", "--ignore-scripts", "--pack-destination", consumer.root], CHECKOUT),
);
const tarball = join(consumer.root, packed.filename);
consumer.write({ "package.json": { type: "module" } });
cpSync(FIXTURES, consumer.project, { recursive: true });
const registry = await serveDependencies(consumer.root);
after(registry.close);
await promisify(execFile)("npm", ["install", "--no-audit", "--no-fund", tarball], {
  cwd: consumer.project,
  env: { ...consumer.env, ...registry.env },
});
cpSync(join(consumer.project, "node_modules/pi-chalin-wasm/examples"), consumer.project, { recursive: true });

/** A copy of the consumer that has Pi's packages too. */
function withPeers(name) {
  const folder = join(consumer.root, name);
  cpSync(consumer.project, folder, { recursive: true });
  const peers = "node_modules/@earendil-works";
  symlinkSync(join(CHECKOUT, peers), join(folder, peers), "junction");
  return folder;
}

test("it has one module, its entries with their types, and two dependencies", () => {
  const paths = packed.files.map((file) => file.path);
  assert.deepEqual(
    paths.filter((path) => /\.(wasm|rs)$|^(scripts|evals)/.test(path)),
    ["dist/chalin.wasm"],
  );
  const installed = join(consumer.project, "node_modules/pi-chalin-wasm");
  const { exports } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
  const entries = [".", "./browser", "./core"].map((name) => exports[name].slice("./".length));
  const wanted = entries.flatMap((path) => [path, path.replace(/js$/, "d.ts")]);
  assert.deepEqual(
    wanted.filter((path) => !paths.includes(path)),
    [],
  );
  assert.deepEqual(readdirSync(join(installed, "..")), [
    ".bin",
    ".package-lock.json",
    "cross-spawn",
    "diff",
    "isexe",
    "marked",
    "path-key",
    "pi-chalin-wasm",
    "shebang-command",
    "shebang-regex",
    "undici",
    "which",
  ]);
  const module = readFileSync(join(installed, "dist/chalin.wasm"));
  assert.deepEqual(
    [join(homedir(), ".cargo"), CHECKOUT].filter((folder) => module.includes(folder)),
    [],
  );
});

async function routeInPi({ pi, sandbox, read }, options) {
  sandbox.write({ "a.txt": "" });
  const session = pi({ args: APPROVED, ...options });
  assert.deepEqual((await session.route(route("single", step("worker", "change")))).statuses, ["complete"]);
  assert.deepEqual([read("a.txt"), session.notices()], ["a", []]);
  await session.close();
}

test("Pi installs it, runs a route, and reads a page", async (t) => {
  const site = await servePage(t);
  const stage = await scene(t, { change: [write("a.txt", "a")], ...site.steps });
  await stage.cli(["install", `npm:pi-chalin-wasm@file:${tarball}`], { PI_OFFLINE: "", ...registry.env });
  for (const [name, runtime] of Object.entries(RUNTIMES)) {
    await t.test(`under ${name}`, async () => {
      await routeInPi(stage, { extension: null, runtime });
      await site.assertReadable(stage, { extension: null, runtime });
    });
  }
});

test("Pi runs the bundle, reads it afresh at a reload, and goes on without the module", async (t) => {
  const { pi, sandbox } = await scene(t);
  const installed = join(sandbox.root, "installed");
  cpSync(join(consumer.project, "node_modules/pi-chalin-wasm"), installed, { recursive: true });
  rmSync(join(installed, "js/pi/extension.ts"));
  sandbox.write({
    "reloader.mjs": 'export default (pi) => pi.registerCommand("again", { handler: (_, ctx) => ctx.reload() });',
  });
  const session = pi({ extension: installed, args: ["--extension", join(sandbox.project, "reloader.mjs")] });
  await session.prompt("/again");
  assert.deepEqual((await session.route(route("single", step("scout", "look")))).statuses, ["complete"]);
  assert.deepEqual(session.notices(), []);

  const bundle = join(installed, "dist/pi/bundle.cjs");
  writeFileSync(bundle, readFileSync(bundle, "utf8").replace("Chalin could not", "The update could not"));
  rmSync(join(installed, "dist/chalin.wasm"));
  await session.prompt("/again");
  assert.match(session.notices().join(), /The update could not load its module.*Reinstall it/);
});

test("an extension that imports the package does not take it for a rival", async (t) => {
  const stage = await scene(t, { change: [write("a.txt", "a")] });
  await routeInPi(stage, { extension: join(consumer.project, "extension.ts") });
});

for (const [name, runtime] of Object.entries(RUNTIMES)) {
  test(`the example host takes a route to its end under ${name}`, async () => {
    const output = await run(runtime, ["host.mjs"]);
    assert.match(output, /^Tools: chalin_route.*Run this route\?.*2 of 2 steps complete.*greeting.txt: Hello/s);
  });

  test(`the plain functions and the deep paths work under ${name}`, async () => {
    assert.equal(await run(runtime, ["functions.mjs"]), "user Be brief. step-1 helper cats pi-chalin-wasm object\n");
  });
}

const tsc = (folder, ...args) => {
  const flags = "--noEmit --strict --allowJs --checkJs --target es2024 --lib es2024,dom".split(" ");
  const compiler = join(CHECKOUT, "node_modules/typescript/bin/tsc");
  return run(process.execPath, [compiler, ...flags, ...args], folder).catch((error) => assert.fail(error.stdout));
};

test("a consumer's compiler checks its use of the core, with no other types installed", async () => {
  await tsc(consumer.project, "--module", "nodenext", "host.mjs", "misuse.ts");
});

test("the other entries have types, and the extension loads in plain Node", async () => {
  const folder = withPeers("typed");
  writeFileSync(
    join(folder, "attach.ts"),
    `declare const credentials: never, ui: never, source: string;\n${example("attach")}`,
  );
  await tsc(folder, "--module", "preserve", "--skipLibCheck", "extension.ts", "page.ts", "attach.ts");
  const script = 'console.log(typeof (await import("pi-chalin-wasm")).default)';
  assert.equal(await run(process.execPath, ["--input-type=module", "--eval", script], folder), "function\n");
});

const BUNDLERS = {
  /** It follows no `new URL`, so the worker is an entry of its own and the module is copied. */
  async esbuild(folder, site) {
    const entryPoints = { page: "./page.ts", worker: "pi-chalin-wasm/dist/browser/worker.js" };
    await build({ entryPoints, absWorkingDir: folder, bundle: true, format: "esm", outdir: site });
    mkdirSync(join(site, "dist"));
    cpSync(join(folder, "node_modules/pi-chalin-wasm/dist/chalin.wasm"), join(site, "dist/chalin.wasm"));
    cpSync(join(folder, "index.html"), join(site, "index.html"));
  },
  Vite: (folder, site) => run(process.execPath, [viteScript(), "build", "--outDir", site, "--minify", "false"], folder),
};

test("a page starts the browser's entry and the core's", async (t) => {
  const browser = await launchChromium();
  t.after(() => browser.close());
  for (const [name, bundle] of Object.entries(BUNDLERS)) {
    await t.test(`bundled by ${name}`, async (t) => {
      const folder = withPeers(name);
      const site = join(folder, "site");
      await bundle(folder, site);
      const files = readdirSync(site, { recursive: true }).filter((file) => statSync(join(site, file)).isFile());
      assert.equal(files.filter((file) => file.endsWith(".wasm")).length, 1);
      const server = await serve(
        Object.fromEntries(files.map((file) => [`/${file.replaceAll(sep, "/")}`, readFileSync(join(site, file))])),
      );
      t.after(server.close);
      const page = await browser.newPage();
      const faults = faultsOf(page);
      await page.goto(server.url);
      assert.match(await page.locator("output").textContent(), /^step-1 chalin_route Chalin/);
      assert.deepEqual(faults, []);
    });
  }
});
