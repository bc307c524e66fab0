// The demo's story in a real terminal, for the README's three pictures.
import { inDemoProject } from "../demo/project.ts";
import { FIX_PROMPT, TIDY_PROMPT, type Turn } from "../demo/script.ts";
import { Terminal } from "../harness/terminal.ts";

class Pause {
  readonly #end = Promise.withResolvers<void>();
  isReached = false;

  enter(): Promise<void> {
    this.isReached = true;
    return this.#end.promise;
  }

  end(): void {
    this.#end.resolve();
  }
}

/** Gives `save` each picture's name and its panel, without the rest of Pi's screen. */
export async function shootStory(save: (name: string, capture: string) => void): Promise<void> {
  // An agent waits at each of these replies until its picture is taken.
  const [beforeReview, beforeFixRound] = [new Pause(), new Pause()];
  const pause = ({ agent, replies, request }: Turn) => {
    if (agent === "reviewer" && replies === 0) return beforeReview.enter();
    if (agent === "worker" && request.last.includes("sent back")) return beforeFixRound.enter();
  };
  await inDemoProject(pause, async (sandbox) => {
    const terminal = await Terminal.start(sandbox, { columns: 120, rows: 24 });
    const shoot = async (name: string, wanted: string | RegExp) => {
      const screen = (await terminal.waitFor(wanted)).split("\n");
      const rules = screen.flatMap((line, row) => (/^─+$/.test(line) ? [row] : []));
      const [top = 0, bottom] = rules.slice(-2);
      const rows = terminal.capture().split("\n");
      save(name, rows.slice(top + 1, bottom).join("\n"));
    };
    try {
      terminal.submit(FIX_PROMPT);
      await terminal.waitFor("→ Approve once");
      terminal.press("Enter");
      await terminal.waitFor(() => beforeReview.isReached);
      terminal.submit("/chalin activity");
      await shoot("doubt", /Doubts.*original/s);
      beforeReview.end();
      await terminal.waitFor(() => beforeFixRound.isReached);
      await terminal.resize(120, 30);
      terminal.press("Enter");
      await shoot("review", /Transcript.*sent back/s);
      terminal.press("Escape");
      await terminal.waitFor("all runs");
      terminal.press("Escape");
      await terminal.waitUntilGone("all runs");
      beforeFixRound.end();
      await terminal.waitFor("after 1 fix round");
      terminal.submit(TIDY_PROMPT);
      await terminal.waitFor("cut the last line");
      terminal.submit("/chalin rewind");
      await shoot("rewind", /Rewind.*@@/s);
    } finally {
      await terminal.close();
    }
  });
}
