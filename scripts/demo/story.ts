// The demo's story: a doubt about a test, a review that sends work back, and a rewind.
// It prints only what Chalin, the script, git and the tests have said, so it is true however the user answers.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { styleText } from "node:util";
import { PiProcess, type PiRecord } from "../harness/pi-process.ts";
import { CHECKOUT, type Sandbox } from "../harness/sandbox.ts";
import { inDemoProject } from "./project.ts";
import { FIX_PROMPT, TIDY_PROMPT, type Turn } from "./script.ts";

export interface Audience {
  print(text: string): void;
  confirm(question: string): Promise<boolean>;
}

const OWN_EDIT = "// The middle value of a list of numbers.\n";

class Story {
  readonly #audience: Audience;

  constructor(audience: Audience) {
    this.#audience = audience;
  }

  section(title: string, body = ""): void {
    this.#audience.print(`\n${styleText("bold", `── ${title}`)}${body && `\n${body.trimEnd()}`}`);
  }

  /** Shows what an agent does, and the doubts that Chalin gives the reviewer. */
  narrate({ agent, replies, request, reply }: Turn): void {
    const doubts = replies === 0 && /^Doubts: .*/m.exec(request.opening)?.[0];
    if (doubts) this.section(`Chalin has a doubt about the work, and tells the ${agent}`, `${doubts}\n`);
    if (agent === "worker" && request.last.includes("sent back")) this.section("The review sends the work back");
    for (const [tool, args] of reply.calls ?? []) {
      const { path, command, edits = [] } = args as { path?: string; command?: string; edits?: Edit[] };
      const changes = edits.map(({ oldText, newText }) => `: ${oldText} → ${newText}`).join("");
      if (path ?? command) this.#audience.print(`${agent}: ${tool} ${path ?? command}${changes}`);
    }
    const lines = reply.text?.split("\n").filter((line) => !/^(## Handoff|Step: done)$/.test(line));
    if (lines) this.#audience.print(`${agent}: "${lines.join(" ")}"`);
  }

  /** Runs the project's tests, and says whether they pass. */
  runTests({ project, env }: Sandbox, when: string): boolean {
    const { status, stdout } = spawnSync(process.execPath, ["--test", "--test-reporter=spec"], {
      cwd: project,
      env,
      encoding: "utf8",
    });
    if (status === null || /cancelled [1-9]|Interrupted/.test(stdout)) throw new Error("The tests were interrupted.");
    this.section(`${when}, the tests ${status === 0 ? "pass" : "fail"}`, stdout.split("ℹ")[0]);
    return status === 0;
  }

  /** Resolves to false if something did not go as the script expects. */
  async tell(sandbox: Sandbox): Promise<boolean> {
    let isDeclined = false;
    const pi = new PiProcess(sandbox, {
      args: ["--extension", CHECKOUT],
      answer: async (question) => {
        this.section("Chalin asks", question);
        isDeclined = !(await this.#audience.confirm("Approve this route?"));
        return isDeclined ? "Decline" : "Approve once";
      },
    });
    try {
      this.runTests(sandbox, "At the start");
      this.section("You ask", FIX_PROMPT);
      await pi.prompt(FIX_PROMPT);
      const isFixed = this.runTests(sandbox, isDeclined ? "With the route declined" : "After the route");
      if (isFixed) return await this.breakAndRewind(pi, sandbox);
      this.showDiff(sandbox);
      return isDeclined;
    } finally {
      await pi.close();
    }
  }

  async breakAndRewind(pi: PiProcess, sandbox: Sandbox): Promise<boolean> {
    this.section("You ask", TIDY_PROMPT);
    await pi.prompt(TIDY_PROMPT);
    const source = readFileSync(join(sandbox.project, "median.js"), "utf8");
    sandbox.write({ "median.js": OWN_EDIT + source });
    this.section("The demo plays you, and adds a line to median.js by hand", OWN_EDIT);
    this.runTests(sandbox, "Now");
    const isRewound = await this.#audience.confirm("Go back to before that prompt, with /chalin rewind 1?");
    if (isRewound) this.section("/chalin rewind 1", noticesIn(await pi.prompt("/chalin rewind 1")));
    this.showDiff(sandbox);
    return this.runTests(sandbox, "At the end") === isRewound;
  }

  showDiff(sandbox: Sandbox): void {
    const diff = sandbox.git("diff", process.stdout.isTTY ? "--color" : "--no-color");
    this.section("git diff", diff || "No file has changed.");
  }
}

interface Edit {
  oldText: string;
  newText: string;
}

const noticesIn = (records: PiRecord[]): string =>
  records.flatMap(({ method, message }) => (method === "notify" ? [message] : [])).join("\n");

/** Resolves to whether all went as scripted. Declining is a part of the script. */
export async function playDemo(audience: Audience): Promise<boolean> {
  const story = new Story(audience);
  audience.print(styleText("bold", "DEMO WITH A SCRIPTED MODEL"));
  audience.print("Pi, Chalin and the tools are real. The model's replies are canned, and cost nothing.");
  audience.print("All happens in a temporary folder.");
  const wentWell = await inDemoProject(
    (turn) => story.narrate(turn),
    (sandbox) => story.tell(sandbox),
  );
  story.section(
    "End of the scripted demo",
    "For the real thing, set a provider's key such as ANTHROPIC_API_KEY and run `npm start`.\nTo log in from inside Pi instead, run `npm start -- --no-demo` and type /login.",
  );
  return wentWell;
}
