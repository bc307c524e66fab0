// A project's conversation, stored in pages so that a new message costs the same however many came before it.
//
// An edition only grows. A conversation that was cut short, or that another tab has changed, is written as a new
// edition. The head is written last, so a page that closes at any point leaves a whole conversation.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import { type Storage, toBytes, toText } from "../js/browser/workspace/storage.ts";
import type { Workspace } from "../js/browser/workspace/workspace.ts";

const FOLDER = "/conversation";
const HEAD = `${FOLDER}/head.json`;
const PAGE_MESSAGES = 8;

interface Head {
  edition: number;
  count: number;
}

const pathOf = (edition: number, page: number) => `${FOLDER}/${edition}/${page}.json`;
const readHead = (storage: Storage) => readJson<Head>(storage, HEAD, { edition: 0, count: 0 });

/** A file is empty until its first write has ended. */
async function readJson<Value>(storage: Storage, path: string, otherwise: Value): Promise<Value> {
  const text = toText((await storage.read(path)) ?? new Uint8Array());
  return text ? JSON.parse(text) : otherwise;
}

/** An agent adds a system message by itself. */
const spoken = (messages: AgentMessage[]) => messages.filter((message) => message.role !== "system");
const startsWith = (all: AgentMessage[], start: AgentMessage[]) => start.every((message, at) => message === all[at]);

export class KeptConversation {
  readonly #workspace: Workspace;
  /** The conversation as this tab last read or wrote it. */
  #known: { edition: number; messages: AgentMessage[] } | undefined;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  read(): Promise<AgentMessage[]> {
    return this.#workspace.reading(async (storage) => {
      const { edition, count } = await readHead(storage);
      const pages = Array.from({ length: Math.ceil(count / PAGE_MESSAGES) }, (_, page) =>
        readJson<AgentMessage[]>(storage, pathOf(edition, page), []),
      );
      const messages = (await Promise.all(pages)).flat().slice(0, count);
      this.#known = { edition, messages };
      return messages.slice();
    });
  }

  keep(current: AgentMessage[]): Promise<void> {
    const messages = current.slice();
    return this.#workspace.writing(async (storage) => {
      const known = this.#known;
      // An idle tab must not write over what another has said since.
      if (known && isSame(spoken(messages), spoken(known.messages))) return;
      const head = await readHead(storage);
      const isAsKnown = known?.edition === head.edition && known.messages.length === head.count;
      const hasGrown = isAsKnown && startsWith(messages, known.messages);
      const edition = hasGrown ? head.edition : head.edition + 1;
      // The last message is written again, since Chalin mends a reply's calls in place.
      const first = hasGrown ? Math.max(head.count - 1, 0) : 0;
      for (let page = Math.floor(first / PAGE_MESSAGES); page * PAGE_MESSAGES < messages.length; page++) {
        const part = messages.slice(page * PAGE_MESSAGES, (page + 1) * PAGE_MESSAGES);
        await storage.write(pathOf(edition, page), toBytes(JSON.stringify(part)));
      }
      await storage.write(HEAD, toBytes(JSON.stringify({ edition, count: messages.length } satisfies Head)));
      this.#known = { edition, messages };
      if (!hasGrown) await storage.remove(`${FOLDER}/${head.edition}`);
    });
  }
}

const isSame = (one: AgentMessage[], other: AgentMessage[]) => one.length === other.length && startsWith(one, other);
