// Plays the demo in this terminal. Where nobody can answer, it says yes itself.
import { createInterface } from "node:readline/promises";
import { playDemo } from "./story.ts";

async function confirm(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    console.log(`\n${question} Yes. (There is no terminal, so the demo answers for you.)\n`);
    return true;
  }
  const input = createInterface({ input: process.stdin, output: process.stdout });
  try {
    return /^(y|yes)?$/i.test((await input.question(`\n${question} [Y/n] `)).trim());
  } catch {
    // Ctrl+C and Ctrl+D end the question, and count as a no.
    console.log("no");
    return false;
  } finally {
    input.close();
  }
}

// Ctrl+C between questions also ends Pi. Outliving it lets the story remove its temporary folder.
let isInterrupted = false;
process.once("SIGINT", () => {
  isInterrupted = true;
});

try {
  process.exitCode = (await playDemo({ print: console.log, confirm })) ? 0 : 1;
} catch (error) {
  if (!isInterrupted) throw error;
  console.log("\nThe demo was stopped.");
  process.exitCode = 130;
}
