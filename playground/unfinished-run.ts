// The runs that this tab has started and not seen end, so that a reload can offer to resume them.
import type { JsonValue } from "../js/core/protocol.ts";
import type { Conversation } from "./conversation.ts";
import { startOf } from "./messages.ts";
import { recall, remember } from "./stored.ts";

export class UnfinishedRuns {
  readonly #name: string;
  /** The offers on the screen, by their runs' ids. */
  readonly #offers = new Map<string, HTMLElement>();

  constructor(workspace: string) {
    this.#name = `runs-in-${workspace}`;
  }

  /** The core announces each run, whoever started it and whether or not anybody waits for it. */
  follow(channel: string, data: JsonValue): void {
    const { runId, task } = data as { runId: string; task: string };
    if (channel === "chalin:run-ended") this.#forget(runId);
    if (channel !== "chalin:run-started") return;
    this.#offers.get(runId)?.remove();
    this.#offers.delete(runId);
    this.#keep({ ...this.#tasks(), [runId]: startOf(task) });
  }

  offer(conversation: Conversation, run: (command: string) => Promise<unknown>): void {
    for (const [id, task] of Object.entries(this.#tasks())) {
      const resume = async () => {
        await run(`/chalin resume ${id}`);
        // It did not start: the user has declined, or it cannot go on.
        if (this.#offers.has(id)) this.#forget(id);
      };
      const answers = { "Resume it": resume, "Leave it": () => this.#forget(id) };
      this.#offers.set(id, conversation.offer(`A run was interrupted: ${task}`, answers));
    }
  }

  forgetAll(): void {
    this.#keep({});
  }

  #forget(id: string): void {
    const { [id]: _, ...others } = this.#tasks();
    this.#keep(others);
  }

  #tasks(): Record<string, string> {
    return recall(this.#name, "sessionStorage");
  }

  #keep(tasks: Record<string, string>): void {
    remember(this.#name, tasks, "sessionStorage");
  }
}
