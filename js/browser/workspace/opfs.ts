// Files in the browser's origin private file system.
import { nameOf, parentOf } from "./paths.ts";
import { type FileEntry, folderEntry, type Storage } from "./storage.ts";

type Folder = FileSystemDirectoryHandle;

/** Finds things below a workspace's folder. */
export class Tree {
  /** Handles are cached, since each look-up goes to another process. A handle is only a path, so it cannot go stale. */
  readonly #known = new Map<string, Folder>();
  readonly #root: Folder;

  static async open(workspace: string): Promise<Tree> {
    const origin = new Tree(await navigator.storage.getDirectory());
    return new Tree(await origin.folder(`/chalin/${encodeURIComponent(workspace)}`, true));
  }

  constructor(root: Folder) {
    this.#root = root;
  }

  async folder(path: string, create = false): Promise<Folder> {
    if (path === "/") return this.#root;
    const folder = await this.inParent(path, create, (parent, name) => parent.getDirectoryHandle(name, { create }));
    this.#known.set(path, folder);
    return folder;
  }

  file(path: string, create = false): Promise<FileSystemFileHandle> {
    return this.inParent(path, create, (parent, name) => parent.getFileHandle(name, { create }));
  }

  async inParent<T>(path: string, create: boolean, use: (parent: Folder, name: string) => Promise<T>): Promise<T> {
    const parent = parentOf(path);
    const name = nameOf(path);
    try {
      return await use(this.#known.get(parent) ?? (await this.folder(parent, create)), name);
    } catch (error) {
      // The folder that was known has been removed since.
      if (!create || !isNamed(error, "NotFoundError")) throw error;
      return use(await this.folder(parent, true), name);
    }
  }
}

export const isNamed = (error: unknown, ...names: string[]) =>
  error instanceof DOMException && names.includes(error.name);

/** For `catch`: gives nothing if the path is missing, or is a file in place of a folder or the reverse. */
export function ifMissing(error: unknown): undefined {
  if (!isNamed(error, "NotFoundError", "TypeMismatchError")) throw error;
}

async function entryOf(handle: FileSystemFileHandle | Folder): Promise<FileEntry> {
  if (handle.kind === "directory") return folderEntry(handle.name);
  const { size, lastModified } = await handle.getFile();
  return { name: handle.name, kind: "file", size, changedAt: lastModified };
}

export function opfsStorage(tree: Tree): Storage {
  /** The browser writes to a copy, and puts that in place when the stream closes. */
  async function write(path: string, data: Uint8Array, keepExistingData: boolean): Promise<void> {
    const file = await tree.file(path, true).catch((error) => {
      throw isNamed(error, "TypeMismatchError") ? new Error(`${path} is a folder, or is below a file`) : error;
    });
    const position = keepExistingData ? (await file.getFile()).size : 0;
    const stream = await file.createWritable({ keepExistingData });
    await stream.write({ type: "write", position, data: data as Uint8Array<ArrayBuffer> });
    await stream.close();
  }

  return {
    async stat(path) {
      if (path === "/") return folderEntry("");
      const orFolder = (error: unknown) => (isNamed(error, "TypeMismatchError") ? tree.folder(path) : ifMissing(error));
      return tree
        .file(path)
        .catch(orFolder)
        .then((handle) => handle && entryOf(handle))
        .catch(ifMissing);
    },
    async read(path) {
      if (path === "/") return undefined;
      const file = await (await tree.file(path).catch(ifMissing))?.getFile();
      return file && new Uint8Array(await file.arrayBuffer());
    },
    async list(path) {
      const folder = await tree.folder(path).catch(ifMissing);
      const handles = [];
      for await (const handle of folder?.values() ?? []) handles.push(handle);
      return Promise.all(handles.map(entryOf));
    },
    write: (path, data) => write(path, data, false),
    append: (path, data) => write(path, data, true),
    makeFolder: async (path) => void (await tree.folder(path, true)),
    remove: (path) =>
      tree.inParent(path, false, (parent, name) => parent.removeEntry(name, { recursive: true })).catch(ifMissing),
  };
}
