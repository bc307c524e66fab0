// What the page keeps about a project, apart from the project's files, where no agent comes across it.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import { unzipSync, zipSync } from "fflate";
import type { Files } from "../js/browser/index.ts";
import { projectFiles } from "../js/browser/workspace/project-files.ts";
import { openWorkspace } from "../js/browser/workspace/workspace.ts";
import { type Progress, replaceFiles, type Source } from "./project.ts";

const CONVERSATION = "conversation.json";
const LEFT_OUT = "left-out.json";
/** A folder on its way into the project. One file is written whole or not at all, which many files are not. */
const INCOMING = "incoming.zip";

export const filesOf = async (workspace: string): Promise<Files> => projectFiles(await openWorkspace(workspace));

/** A file is empty until its first write has ended. */
const listIn = <Item>(bytes: Uint8Array | undefined): Item[] => JSON.parse(new TextDecoder().decode(bytes) || "[]");

/** An agent adds a system message by itself. */
const spoken = (messages: AgentMessage[]) => messages.filter((message) => message.role !== "system");

export class ProjectStore {
  readonly #name: string;
  readonly #kept: Files;
  /** The conversation as this tab last read or wrote it. */
  #known: string | undefined;

  static async open(workspace: string): Promise<ProjectStore> {
    const name = `page-of-${workspace}`;
    return new ProjectStore(name, await filesOf(name));
  }

  constructor(name: string, kept: Files) {
    this.#name = name;
    this.#kept = kept;
  }

  async conversation(): Promise<AgentMessage[]> {
    const messages = listIn<AgentMessage>(await this.#kept.read(CONVERSATION));
    this.#known = JSON.stringify(spoken(messages));
    return messages;
  }

  /** An idle tab must not write over what another has said since. */
  async keepConversation(messages: AgentMessage[]): Promise<void> {
    const now = JSON.stringify(spoken(messages));
    if (now === this.#known) return;
    this.#known = now;
    await this.#kept.write(CONVERSATION, JSON.stringify(messages));
  }

  /** What was in the loaded folder and is not in the project. */
  async leftOut(): Promise<string[]> {
    return listIn(await this.#kept.read(LEFT_OUT));
  }

  /** From here on the source takes the place of the project's files, even if the page closes first. */
  async accept({ files, leftOut }: Source): Promise<void> {
    const read = async ([path, blob]: Source["files"][number]) => [
      `files/${path}`,
      new Uint8Array(await blob.arrayBuffer()),
    ];
    const entries = Object.fromEntries(await Promise.all(files.map(read)));
    entries[LEFT_OUT] = new TextEncoder().encode(JSON.stringify(leftOut));
    await this.#kept.write(INCOMING, zipSync(entries, { level: 0 }));
  }

  /** Puts an accepted source in place. Returns whether there was one. */
  finishLoading(project: Files, onProgress: Progress): Promise<boolean> {
    const finish = async () => {
      const incoming = await this.#kept.read(INCOMING);
      if (!incoming?.length) return false;
      const { [LEFT_OUT]: leftOut, ...entries } = unzipSync(incoming);
      const contents = Object.entries(entries).map(([name, bytes]) => [name.slice("files/".length), bytes] as const);
      // A load that stayed would be begun again at the next start, over the user's work.
      const unwritten = await replaceFiles(project, contents, onProgress).finally(() => this.#kept.remove(INCOMING));
      await this.#kept.write(LEFT_OUT, JSON.stringify([...listIn(leftOut), ...unwritten]));
      return true;
    };
    // A second tab would begin again, and remove what the first has written.
    return navigator.locks?.request(`loading ${this.#name}`, finish) ?? finish();
  }
}
