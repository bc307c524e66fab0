import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { APPROVED, bash, route, scene, step, write } from "../harness/scene.ts";

const FACT = "The billing service keeps its invoices in the ledger table.";

/** The words before a command for which the project is read-only. Permissions bind root only without that capability. */
const WAYS = {
  permissions: () => (process.getuid?.() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : ["env"]),
  mount: (project) => ["bwrap", "--dev-bind", "/", "/", "--ro-bind", project, project],
};

for (const [way, wasUsed] of [
  ["permissions", false],
  ["mount", true],
] as const) {
  test(`a project that is read-only by its ${way} runs readers, and the doctor names the limits`, async (t) => {
    const it = await scene(t, {
      look: [{ calls: [["read", { path: "a.txt" }]] }],
      review: [bash("cat a.txt")],
      work: [write("b.txt", "b")],
    });
    const { project, root } = it.sandbox;
    const [program, ...words] = WAYS[way](project);
    if (spawnSync(program, [...words, "true"]).status !== 0) return t.skip(`${program} does not work here`);
    it.sandbox.write({
      "a.txt": "CONTENTS",
      "../node": `#!/bin/sh\nexec ${[program, ...words, process.execPath].map((word) => `'${word}'`).join(" ")} "$@"\n`,
    });
    chmodSync(join(root, "node"), 0o755);
    it.sandbox.commitAll();
    if (wasUsed) {
      const earlier = it.pi();
      await earlier.prompt(`/chalin memory add ${FACT}`);
      await earlier.close();
    }
    if (way === "permissions") execFileSync("chmod", ["-R", "a-w", project]);
    try {
      const pi = it.pi({ args: APPROVED, runtime: join(root, "node") });
      const readers = route("chain", step("scout", "look"), step("reviewer", "review"));
      const { statuses, text, details } = await pi.route(readers);
      assert.deepEqual(statuses, ["complete", "complete"], text);
      assert.doesNotMatch(text, /Warning/);
      for (const task of ["look", "review"]) assert.match(it.requests(task)[1].last, /CONTENTS/);
      assert.match(JSON.stringify(await pi.prompt("/chalin runs")), new RegExp(details.run.id));

      assert.match((await pi.route(route("single", step("worker", "work")))).text, /cannot write to/);
      assert.equal(it.requests("work").length, 0);
      const doctor = JSON.stringify(await pi.prompt("/chalin doctor"));
      assert.match(doctor, /The project is read-only. Readers work. Writers and undo do not/);
      if (wasUsed) assert.match(JSON.stringify(await pi.prompt("/chalin memory search invoices")), /ledger table/);
    } finally {
      execFileSync("chmod", ["-R", "u+w", project]);
    }
  });
}
