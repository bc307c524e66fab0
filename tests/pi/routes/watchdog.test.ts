// What becomes of a step's command when real Pi is killed.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { APPROVED, bash, route, scene, sleeper, step, until, untilDead } from "../harness/scene.ts";

test("a command ends with its killed Pi, and neither a resume nor an undo comes before that", async (t) => {
  const sleep = sleeper(t);
  const { sandbox, pi } = await scene(t, { work: [bash("echo a > a.txt"), bash("sh slow.sh")] });
  // In a sandbox the command would end with its parent, before the watchdog has to act.
  sandbox.write({
    "slow.sh": `${sleep.command} &\nwait\n`,
    "../home/.pi/chalin/config.json": { safety: { sandbox: "off" } },
  });
  sandbox.commitAll();
  const [first, second] = [pi({ args: APPROVED }), pi({ args: APPROVED })];
  first.prompt(JSON.stringify(route("single", step("worker", "work")))).catch(() => {});
  await sleep.untilRunning();
  const found = execFileSync("pgrep", ["-P", String(first.child.pid), "-f", "chalin-watchdog"], { encoding: "utf8" });
  const watchdog = Number(found);
  assert.ok(watchdog > 0, `one serves both commands, but there are: ${found}`);

  // As on a machine that is too busy to run it at once.
  process.kill(watchdog, "SIGSTOP");
  try {
    first.child.kill("SIGKILL");
    await first.close();
    await second.prompt("/chalin resume chalin");
    assert.match(second.notices().at(-1), /It is running in another Pi/);
    await second.prompt("/chalin undo");
    assert.match(second.notices().at(-1), /is still running/);
    assert.ok(sleep.isRunning());
  } finally {
    process.kill(watchdog, "SIGCONT");
  }
  await untilDead(t, watchdog);
  await sleep.untilEnded();
  await second.prompt("/chalin resume");
  await until(t, () => JSON.stringify(second.records).includes("Route complete"));
});
