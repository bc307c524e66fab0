// A project's conversation, stored in pages so that a new message costs the same however many came before it.
//
// An edition only grows. A conversation that was cut short is written as a new edition in place of the old, and one
// that another tab has changed as a new edition beside it. The head is written last, so a page that closes at any
// point leaves whole conversations.
import type { AgentMessage } from "@earendil-works/pi-agent-core";
import { type Storage, toBytes, toText } from "../js/browser/workspace/storage.ts";
import type { Workspace } from "../js/browser/workspace/workspace.ts";

const FOLDER = "/conversation";
const HEAD = `${FOLDER}/head.json`;
const PAGE_MESSAGES = 8;

interface Edition {
  edition: number;
  count: number;
}

/** The conversation that changed last, and those that other tabs have left. */
interface Head extends Edition {
  others?: Edition[];
  /** No number is used twice, since an open tab may still know a deleted edition by it. */
  highest?: number;
}

/** Keeps the edition that this tab has, so that a reload returns to it. */
export interface Bookmark {
  get(): number | undefined;
  set(edition: number): void;
}

const NONE: Edition = { edition: 0, count: 0 };

const pathOf = (edition: number, page: number) => `${FOLDER}/${edition}/${page}.json`;

/** The latest edition comes first. */
async function readHead(storage: Storage): Promise<{ editions: [Edition, ...Edition[]]; highest: number }> {
  const { others = [], highest, ...latest } = await readJson<Head>(storage, HEAD, NONE);
  return { editions: [latest, ...others], highest: highest ?? latest.edition };
}

function writeHead(storage: Storage, [latest = NONE, ...others]: Edition[], highest: number): Promise<void> {
  return storage.write(HEAD, toBytes(JSON.stringify({ ...latest, others, highest } satisfies Head)));
}

async function readMessages(storage: Storage, { edition, count }: Edition): Promise<AgentMessage[]> {
  const pages = Array.from({ length: Math.ceil(count / PAGE_MESSAGES) }, (_, page) =>
    readJson<AgentMessage[]>(storage, pathOf(edition, page), []),
  );
  return (await Promise.all(pages)).flat().slice(0, count);
}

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
  readonly #bookmark: Bookmark;
  /** The conversation as this tab last read or wrote it. */
  #known: { edition: number; messages: AgentMessage[] } | undefined;

  constructor(workspace: Workspace, bookmark: Bookmark) {
    this.#workspace = workspace;
    this.#bookmark = bookmark;
  }

  /** The wanted edition if it is there, else this tab's, else the latest. */
  read(wanted?: number): Promise<AgentMessage[]> {
    return this.#workspace.reading(async (storage) => {
      const { editions } = await readHead(storage);
      const found = editions.find((it) => it.edition === wanted) ?? this.#mine(editions);
      const messages = await readMessages(storage, found);
      this.#know(found.edition, messages);
      return messages.slice();
    });
  }

  /** The conversations of other tabs. */
  others(): Promise<{ edition: number; messages: AgentMessage[] }[]> {
    return this.#workspace.reading(async (storage) => {
      const { editions } = await readHead(storage);
      const others = editions.filter((it) => it.edition !== this.#known?.edition && it.count > 0);
      return Promise.all(others.map(async (it) => ({ ...it, messages: await readMessages(storage, it) })));
    });
  }

  remove(edition: number): Promise<void> {
    return this.#workspace.writing(async (storage) => {
      const { editions, highest } = await readHead(storage);
      const rest = editions.filter((it) => it.edition !== edition);
      await writeHead(storage, rest, highest);
      await storage.remove(`${FOLDER}/${edition}`);
    });
  }

  keep(current: AgentMessage[]): Promise<void> {
    const messages = current.slice();
    return this.#workspace.writing(async (storage) => {
      const known = this.#known;
      // An idle tab must not put a copy beside what another has said since.
      if (known && isSame(spoken(messages), spoken(known.messages))) return;
      const { editions, highest } = await readHead(storage);
      const own = known
        ? editions.find((it) => it.edition === known.edition && it.count === known.messages.length)
        : this.#mine(editions);
      const hasGrown = own && known && startsWith(messages, known.messages);
      const edition = hasGrown ? own.edition : highest + 1;
      // The last message is written again, since Chalin mends a reply's calls in place.
      const first = hasGrown ? Math.max(own.count - 1, 0) : 0;
      for (let page = Math.floor(first / PAGE_MESSAGES); page * PAGE_MESSAGES < messages.length; page++) {
        const part = messages.slice(page * PAGE_MESSAGES, (page + 1) * PAGE_MESSAGES);
        await storage.write(pathOf(edition, page), toBytes(JSON.stringify(part)));
      }
      const others = editions.filter((it) => it !== own && it.count > 0);
      await writeHead(storage, [{ edition, count: messages.length }, ...others], Math.max(edition, highest));
      this.#know(edition, messages);
      if (own && !hasGrown) await storage.remove(`${FOLDER}/${own.edition}`);
    });
  }

  #mine(editions: [Edition, ...Edition[]]): Edition {
    const edition = this.#known?.edition ?? this.#bookmark.get();
    return editions.find((it) => it.edition === edition) ?? editions[0];
  }

  #know(edition: number, messages: AgentMessage[]): void {
    this.#known = { edition, messages };
    this.#bookmark.set(edition);
  }
}

const isSame = (one: AgentMessage[], other: AgentMessage[]) => one.length === other.length && startsWith(one, other);
