// What the page keeps about a project, apart from the project's files, where no agent comes across it.
import { unzipSync, zipSync } from "fflate";
import type { Files } from "../js/browser/index.ts";
import { projectFiles } from "../js/browser/workspace/project-files.ts";
import { openWorkspace, type Workspace } from "../js/browser/workspace/workspace.ts";
import { KeptConversation } from "./kept-conversation.ts";
import { type Progress, replaceFiles, type Source } from "./project.ts";
import { recall, remember } from "./stored.ts";

const LEFT_OUT = "left-out.json";
/** A folder on its way into the project. One file is written whole or not at all, which many files are not. */
const INCOMING = "incoming.zip";

/** A file is empty until its first write has ended. */
const listIn = <Item>(bytes: Uint8Array | undefined): Item[] => JSON.parse(new TextDecoder().decode(bytes) || "[]");

export class ProjectStore {
  readonly conversation: KeptConversation;
  readonly #name: string;
  readonly #kept: Files;

  static async open(workspace: string): Promise<ProjectStore> {
    const name = `page-of-${workspace}`;
    return new ProjectStore(name, await openWorkspace(name));
  }

  constructor(name: string, kept: Workspace) {
    this.conversation = new KeptConversation(kept, {
      get: () => Number(recall(name, "sessionStorage").edition),
      set: (edition) => remember(name, { edition: String(edition) }, "sessionStorage"),
    });
    this.#name = name;
    this.#kept = projectFiles(kept);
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

  /** Drops an accepted source that no start has put in place. */
  cancelLoading(): Promise<void> {
    return this.#kept.remove(INCOMING);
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
