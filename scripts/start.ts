// Opens Pi with this checkout loaded, or runs the demo where Pi would be of no use.
import { spawnSync } from "node:child_process";
import { CHECKOUT, PI } from "./harness/sandbox.ts";

const given = process.argv.slice(2);

function reasonForDemo(): string | undefined {
  // Whoever passes arguments knows what they want from Pi.
  if (given.length > 0) return undefined;
  if (!process.stdin.isTTY || !process.stdout.isTTY) return "There is no terminal";
  // Pi's own list also knows providers that extensions add. It has a header row only if it has models.
  const { stdout } = spawnSync(process.execPath, [PI, "--list-models"], { encoding: "utf8" });
  return /^provider\s+model/m.test(stdout) ? undefined : "Pi has no model credentials";
}

const reason = reasonForDemo();
if (reason) {
  console.log(`${reason}, so here is the demo.\n`);
  await import("./demo/demo.ts");
} else {
  const args = [PI, "--extension", CHECKOUT, ...given.filter((arg) => arg !== "--no-demo")];
  // npm runs scripts in the package's folder; Pi should work where the user is.
  process.exitCode = spawnSync(process.execPath, args, { stdio: "inherit", cwd: process.env.INIT_CWD }).status ?? 1;
}
