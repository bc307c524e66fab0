// What the page keeps about a project, apart from the project's files, where no agent comes across it.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import { unzipSync, zipSync } from "fflate";
import type { Files } from "../js/browser/index.ts";
import { projectFiles } from "../js/browser/workspace/project-files.ts";
import { openWorkspace } from "../js/browser/workspace/workspace.ts";
import { replaceFiles, type Source } from "./project.ts";

const CONVERSATION = "conversation.json";
const LEFT_OUT = "left-out.json";
/** A folder on its way into the project. One file is written whole or not at all, which many files are not. */
const INCOMING = "incoming.zip";

export type Progress = (done: number, all: number) => void;

export const filesOf = async (workspace: string): Promise<Files> => projectFiles(await openWorkspace(workspace));

export class ProjectStore {
  readonly #name: string;
  readonly #kept: Files;

  static async open(workspace: string): Promise<ProjectStore> {
    const name = `page-of-${workspace}`;
    return new ProjectStore(name, await filesOf(name));
  }

  constructor(name: string, kept: Files) {
    this.#name = name;
    this.#kept = kept;
  }

  conversation(): Promise<AgentMessage[]> {
    return this.#list(CONVERSATION);
  }

  keepConversation(messages: AgentMessage[]): Promise<void> {
    return this.#kept.write(CONVERSATION, JSON.stringify(messages));
  }

  /** What was in the loaded folder and is not in the project. */
  leftOut(): Promise<string[]> {
    return this.#list(LEFT_OUT);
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
      const { [LEFT_OUT]: leftOut = "", ...entries } = unzipSync(incoming);
      const contents = Object.entries(entries).map(([name, bytes]) => [name.slice("files/".length), bytes] as const);
      await replaceFiles(project, contents, onProgress);
      await this.#kept.write(LEFT_OUT, leftOut);
      await this.#kept.remove(INCOMING);
      return true;
    };
    // A second tab would begin again, and remove what the first has written.
    return navigator.locks?.request(`loading ${this.#name}`, finish) ?? finish();
  }

  /** A file is empty until its first write has ended. */
  async #list<Item>(path: string): Promise<Item[]> {
    return JSON.parse(new TextDecoder().decode(await this.#kept.read(path)) || "[]");
  }
}
