// The project's side of an open folder: the copy that agents work on. Paths are relative to the project.
import { PROJECT, parentOf } from "../paths.ts";
import type { FileEntry, Storage } from "../storage.ts";
import type { Workspace } from "../workspace.ts";
import { isLeftOut, STATE } from "./limits.ts";
import { type Common, type Version, versionOf } from "./versions.ts";

/** A file that was written this recently can change again without getting another time. */
const SETTLED_MS = 2000;

export interface Changed {
  /** The files that are not as the folder last had them. */
  paths: string[];
  /** What the project has under a name that is never written to the folder. */
  withheld: string[];
}

export class Copy {
  readonly #workspace: Workspace;
  readonly #hashed = new Map<string, { size: number; changedAt: number; version: Version }>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  read(path: string): Promise<Uint8Array | undefined> {
    return this.#workspace.reading((storage) => storage.read(`${PROJECT}/${path}`));
  }

  async changedSince({ files }: Common): Promise<Changed> {
    const present = new Map<string, FileEntry>();
    const withheld: string[] = [];
    async function walk(storage: Storage, start: string): Promise<void> {
      for (const entry of await storage.list(start ? `${PROJECT}/${start.slice(0, -1)}` : PROJECT)) {
        const path = start + entry.name;
        if (path === STATE) continue;
        if (isLeftOut(entry.name)) withheld.push(path);
        else if (entry.kind === "folder") await walk(storage, `${path}/`);
        else present.set(path, entry);
      }
    }
    await this.#workspace.reading((storage) => walk(storage, ""));
    const paths = [...files.keys()].filter((path) => !present.has(path));
    for (const [path, entry] of present) {
      const known = files.get(path);
      if (known?.size !== entry.size || known.version !== (await this.#version(path, entry))) paths.push(path);
    }
    return { paths: paths.sort(), withheld: withheld.sort() };
  }

  /** Writes the file, or without bytes deletes it. Returns false, and leaves it, unless it is one of the `expected` versions. */
  replace(path: string, expected: Version[], bytes: Uint8Array | undefined): Promise<boolean> {
    const whole = `${PROJECT}/${path}`;
    return this.#workspace.writing(async (storage) => {
      const found = await storage.read(whole);
      if (!expected.includes(await versionOf(found))) return false;
      if (bytes) await storage.write(whole, bytes);
      else if (found) await removeWithEmptyFolders(storage, whole);
      return true;
    });
  }

  /** Moves a file to a name beside it that neither the project nor the folder has, and returns that. */
  setAside(path: string, isInFolder: (path: string) => boolean): Promise<string | undefined> {
    return this.#workspace.writing(async (storage) => {
      const bytes = await storage.read(`${PROJECT}/${path}`);
      if (!bytes) return undefined;
      for (let number = 1; ; number++) {
        const aside = path.replace(/(?<=[^/])(\.[^./]+)?$/, `.browser${number > 1 ? number : ""}$1`);
        if (isInFolder(aside) || (await storage.stat(`${PROJECT}/${aside}`))) continue;
        await storage.write(`${PROJECT}/${aside}`, bytes);
        await storage.remove(`${PROJECT}/${path}`);
        return aside;
      }
    });
  }

  async #version(path: string, { size, changedAt }: FileEntry): Promise<Version> {
    const known = this.#hashed.get(path);
    if (known?.size === size && known.changedAt === changedAt) return known.version;
    // A page's own file system may keep no times.
    const isSettled = changedAt > 0 && changedAt < Date.now() - SETTLED_MS;
    const version = await versionOf(await this.read(path));
    if (isSettled) this.#hashed.set(path, { size, changedAt, version });
    return version;
  }
}

async function removeWithEmptyFolders(storage: Storage, path: string): Promise<void> {
  await storage.remove(path);
  const folder = parentOf(path);
  if (folder !== PROJECT && (await storage.list(folder)).length === 0) await removeWithEmptyFolders(storage, folder);
}
