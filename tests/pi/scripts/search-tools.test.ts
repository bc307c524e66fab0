// An fd that starts, but that Pi's find tool cannot use, as Debian 12's fdfind 8.6.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { chmodSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { CHECKOUT } from "../../../scripts/harness/sandbox.ts";
import { scene } from "../harness/scene.ts";

const OLD_FDFIND = `#!/bin/sh
[ "$1" = --version ] && echo "fdfind 8.6.0" && exit
echo "error: Found argument '--no-require-git' which wasn't expected" >&2
exit 2
`;

/** A PATH that has only Node and the old fdfind. */
function pathWithOldFdfind(sandbox) {
  const folder = join(sandbox.root, "bin");
  sandbox.write({ "../bin/fdfind": OLD_FDFIND });
  chmodSync(join(folder, "fdfind"), 0o755);
  symlinkSync(process.execPath, join(folder, "node"));
  return folder;
}

test("the doctor tries Pi's own search tools", async (t) => {
  const { sandbox, cli } = await scene(t);
  const doctor = async (env) => (await cli(["--extension", CHECKOUT, "--print", "/chalin doctor"], env)).stdout;
  assert.match(await doctor({}), /✓ The find tool works, with fd.*\n✓ The grep tool works, with ripgrep/);

  const report = await doctor({ PATH: pathWithOldFdfind(sandbox) });
  assert.match(report, /✗ The find tool fails .* fdfind 8\.6\.0: .*--no-require-git.*\n.*~\/\.pi\/agent\/bin\/fd/);
  assert.match(report, /✗ The grep tool lacks rg/);
});

test("set-up does not accept that fd", async (t) => {
  const { sandbox } = await scene(t);
  const script = 'import { needTools } from "./scripts/setup.mjs"; needTools("fd");';
  const setUp = (PATH) =>
    promisify(execFile)(process.execPath, ["--input-type=module", "--eval", script], {
      cwd: CHECKOUT,
      env: { PATH, HOME: sandbox.home },
    });
  await assert.rejects(setUp(pathWithOldFdfind(sandbox)), { stderr: /Missing: an fd that Pi's find tool can use/ });
  assert.equal((await setUp(process.env.PATH)).stderr, "");
});
