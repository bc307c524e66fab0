// Takes a route through a small failing project. Pi, the module and the tools are real; the model is not.
import { spawnSync } from "node:child_process";
import { cpSync } from "node:fs";
import { styleText } from "node:util";
import { startModelServer } from "../harness/model-server.ts";
import { PiProcess } from "../harness/pi-process.ts";
import { CHECKOUT, Sandbox, WINDOWS } from "../harness/sandbox.ts";
import { script } from "./script.ts";

const PROMPT = "A test is failing. Find the cause, fix it and have the fix reviewed.";

function section(title: string, body = ""): void {
  console.log(`\n${styleText("bold", `── ${title}`)}${body && `\n${body.trimEnd()}`}`);
}

/** Shows the sample's test results, and says whether they pass. */
function runTests(sandbox: Sandbox, title: string): boolean {
  const { status, stdout } = spawnSync(process.execPath, ["--test", "--test-reporter=spec"], {
    cwd: sandbox.project,
    env: sandbox.env,
    encoding: "utf8",
  });
  section(`${title}: the tests ${status === 0 ? "pass" : "fail"}`, stdout.split("ℹ")[0]);
  return status === 0;
}

async function runRoute(sandbox: Sandbox): Promise<void> {
  const pi = new PiProcess(sandbox, {
    args: ["--extension", CHECKOUT],
    answer: (question, [approve]) => {
      section("Chalin asks", `${question}\n> ${approve} (the demo answers for you)`);
      section("Progress");
      return approve;
    },
  });
  let shown: string[] = [];
  pi.on("record", ({ toolName, partialResult, result }) => {
    if (toolName !== "chalin_route") return;
    if (result) section("What the primary agent gets back", result.content[0]?.text);
    const lines = partialResult?.content[0]?.text?.split("\n").slice(1) ?? [];
    for (const line of lines) if (!shown.includes(line) && !/: (pending|thinking)$/.test(line)) console.log(line);
    shown = lines;
  });
  section("You ask", PROMPT);
  await pi.prompt(PROMPT).finally(() => pi.close());
}

console.log(styleText("bold", "DEMO WITH A SCRIPTED MODEL"));
console.log("Pi, Chalin and the tools are real. The model's replies and token counts are canned, and cost nothing.");
const server = await startModelServer(script, WINDOWS);
const sandbox = new Sandbox(server.url);
try {
  cpSync(new URL("sample", import.meta.url), sandbox.project, { recursive: true });
  sandbox.commitAll();
  runTests(sandbox, "Before");
  await runRoute(sandbox);
  section("git diff", sandbox.git("diff", process.stdout.isTTY ? "--color" : "--no-color"));
  process.exitCode = runTests(sandbox, "After") ? 0 : 1;
  section(
    "End of the scripted demo",
    "For the real thing, set a provider's key such as ANTHROPIC_API_KEY and run `npm start`.\nTo log in from inside Pi instead, run `npm start -- --no-demo` and type /login.",
  );
} finally {
  server.close();
  sandbox.remove();
}
