// Takes the manual's pictures from real Pi. With a folder, it takes every panel at three widths and in both themes.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "../harness/sandbox.ts";
import { toSvg } from "./render.ts";
import { openSampleSession, PROMPT, SMALL_REQUESTS } from "./sample-session.ts";
import { shootStory } from "./story.ts";

const FOR_GUIDES = ["approval", "activity", "memory"];
const FOOTER_ROWS = 2;
const PICTURES = join(CHECKOUT, "docs/pictures");
const [folder] = process.argv.slice(2);

async function tour(columns: number, rows: number, theme: "dark" | "light"): Promise<void> {
  const { terminal, letWritersFinish, close } = await openSampleSession({ columns, rows, theme });
  const shoot = async (name: string, wanted: string | RegExp) => {
    await terminal.waitFor(wanted);
    const file = folder ? join(folder, `${name}-${columns}.svg`) : join(PICTURES, `${name}.svg`);
    // Pi's footer names a temporary folder.
    const capture = terminal
      .capture()
      .split("\n")
      .slice(0, rows - FOOTER_ROWS);
    if (folder || FOR_GUIDES.includes(name)) writeFileSync(file, toSvg(capture.join("\n"), theme));
  };
  const visit = async (name: string, key: string, wanted: string | RegExp) => {
    terminal.press(key);
    await shoot(name, wanted);
  };
  const back = async (to: string) => {
    terminal.press("Escape");
    await terminal.waitFor(to);
  };
  try {
    terminal.submit("/chalin");
    await shoot("first-use", "things to try");
    terminal.press("Escape");
    await terminal.waitUntilGone("things to try");
    terminal.submit(PROMPT);
    await shoot("approval", "→ Approve once");
    terminal.press("Enter");
    await shoot("widget", /The team is on it.*docs \(worker\)/s);
    terminal.submit("/chalin");
    await shoot("home", "Needs you");
    await visit("activity", "r", /Activity.*takes the upper/s);
    letWritersFinish();
    await terminal.waitFor("4 of 4");
    await visit("transcript", "Enter", "Transcript");
    await back("all runs");
    await visit("diff", "d", "@@");
    await back("all runs");
    const parts = [
      ["memory", "m", "Evidence"],
      ["agents", "a", "Rights"],
      ["artifacts", "f", "Goal"],
      ["web", "w", "Nothing has come"],
      ["advisors", "c", "second opinion"],
      ["settings", "s", "guidance"],
      ["doctor", "d", "› Doctor"],
    ] as const;
    for (const [name, key, wanted] of parts) {
      await back("Routing is on");
      await visit(name, key, wanted);
    }
    await back("Routing is on");
    terminal.press("Escape");
    await terminal.waitUntilGone("Routing is on");
    for (const [prompt, { answer }] of Object.entries(SMALL_REQUESTS)) {
      terminal.submit(prompt);
      await terminal.waitFor(answer);
    }
    terminal.submit("/chalin rewind");
    await shoot("rewind", /Rewind.*@@/s);
  } finally {
    await close();
  }
}

mkdirSync(folder ?? PICTURES, { recursive: true });
if (folder) {
  await tour(50, 30, "dark");
  await tour(80, 24, "light");
  await tour(160, 40, "dark");
} else {
  await shootStory((name, capture) => writeFileSync(join(PICTURES, `${name}.svg`), toSvg(capture)));
  await tour(120, 28, "dark");
}
