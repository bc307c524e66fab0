// The user's real folder, through the File System Access API. Paths are relative to it.
import { ifMissing, Tree } from "../opfs.ts";
import { parentOf, partsOf } from "../paths.ts";
import { isLeftOut, MOST_FILES, TOO_MANY } from "./limits.ts";
import { type Version, versionOf } from "./versions.ts";

/** TypeScript's library lacks the permissions, which only Chromium has. */
type Handle = FileSystemDirectoryHandle & {
  requestPermission?(wanted: { mode: "read" | "readwrite" }): Promise<PermissionState>;
};

export interface Listing {
  files: Map<string, FileSystemFileHandle>;
  leftOut: string[];
}

export const bytesOf = async (file: Blob | undefined) => file && new Uint8Array(await file.arrayBuffer());

/** Throws if the folder cannot be a project. */
export async function listFolder(root: FileSystemDirectoryHandle): Promise<Listing> {
  if (isLeftOut(root.name)) throw new Error(`${root.name} cannot be a project. Open the folder that it is in.`);
  const { files, leftOut }: Listing = { files: new Map(), leftOut: [] };
  async function walk(folder: FileSystemDirectoryHandle, start: string): Promise<void> {
    for await (const entry of folder.values()) {
      const path = start + entry.name;
      // A workspace would take a backslash for a separator.
      if (isLeftOut(entry.name) || entry.name.includes("\\")) leftOut.push(entry.kind === "file" ? path : `${path}/`);
      else if (entry.kind === "directory") await walk(entry, `${path}/`);
      else files.set(path, entry);
      if (files.size > MOST_FILES) throw new Error(TOO_MANY);
    }
  }
  await walk(root, "");
  return { files, leftOut };
}

/** For one reading or one write-back, since it keeps the names that it has listed. */
export class Disk {
  readonly #tree: Tree;
  readonly #names = new Map<string, Set<string>>();

  /** The browser asks the user again after a reload, and only during a click or a key press. */
  static async open(handle: Handle, mode: "read" | "readwrite"): Promise<Disk> {
    if (((await handle.requestPermission?.({ mode })) ?? "granted") !== "granted") {
      const verb = mode === "read" ? "read" : "change";
      throw new Error(`The browser did not let this page ${verb} ${handle.name}. Try again, and allow it.`);
    }
    // Otherwise each file would pass for deleted.
    if (!(await handle.keys().next().catch(ifMissing))) {
      throw new Error(`The folder ${handle.name} has been moved or deleted. Nothing was changed.`);
    }
    return new Disk(handle);
  }

  constructor(handle: FileSystemDirectoryHandle) {
    this.#tree = new Tree(handle);
  }

  /** Only a file with exactly this name, also where the disk ignores case. */
  async find(path: string): Promise<File | undefined> {
    const parts = partsOf(path);
    const name = parts.pop() ?? "";
    return (await this.#namesIn(parts)).has(name) ? this.#file(path) : undefined;
  }

  /** Writes the file, or without bytes deletes it. Throws, and leaves it, unless it still is the `expected` version. */
  async replace(path: string, expected: Version, bytes: Uint8Array | undefined): Promise<void> {
    await this.#expect(path, expected);
    if (!bytes) return this.#remove(path);
    const handle = await this.#tree.file(`/${path}`, true);
    let stream: FileSystemWritableFileStream | undefined;
    try {
      // The browser writes to a copy, which takes the file's place only when the stream closes.
      stream = await handle.createWritable();
      await stream.write(bytes as Uint8Array<ArrayBuffer>);
      await this.#expect(path, expected ?? (await versionOf(new Uint8Array())));
      await stream.close();
    } catch (error) {
      await stream?.abort().catch(() => {});
      if (expected === undefined && (await this.#file(path))?.size === 0) await this.#remove(path);
      throw error;
    }
  }

  async #expect(path: string, expected: Version): Promise<void> {
    const found = await versionOf(await bytesOf(await this.#file(path)));
    if (found !== expected) throw new Error("it has changed in the folder meanwhile");
  }

  async #file(path: string): Promise<File | undefined> {
    return (await this.#tree.file(`/${path}`).catch(ifMissing))?.getFile();
  }

  async #namesIn(parts: string[]): Promise<Set<string>> {
    const path = `/${parts.join("/")}`;
    const known = this.#names.get(path);
    if (known) return known;
    const names = new Set<string>();
    const last = parts.at(-1);
    if (last === undefined || (await this.#namesIn(parts.slice(0, -1))).has(last)) {
      const folder = await this.#tree.folder(path).catch(ifMissing);
      for await (const name of folder?.keys() ?? []) names.add(name);
    }
    this.#names.set(path, names);
    return names;
  }

  /** As in git, a folder goes with its last file. The browser refuses to remove one that is not empty. */
  async #remove(path: string): Promise<void> {
    const remove = (path: string) => this.#tree.inParent(path, false, (parent, name) => parent.removeEntry(name));
    await remove(`/${path}`);
    try {
      for (let folder = parentOf(`/${path}`); folder !== "/"; folder = parentOf(folder)) await remove(folder);
    } catch {
      // This one has more in it.
    }
  }
}
