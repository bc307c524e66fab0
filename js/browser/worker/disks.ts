// Where SQLite's files are: on OPFS, or in this worker's memory.
import { type Locks, localLocks, webLocks } from "../locks.ts";
import { ifMissing, isNamed, Tree } from "../workspace/opfs.ts";

/** The shape of `FileSystemSyncAccessHandle`, which only workers have. */
export interface OpenFile {
  read(into: Uint8Array, options: { at: number }): number;
  write(bytes: Uint8Array, options: { at: number }): number;
  truncate(size: number): void;
  getSize(): number;
  flush(): void;
  close(): void;
}

export interface Disk {
  locks: Locks;
  /** Changes when another file takes this one's place, and may when it is written to. Nothing if there is none. */
  identify(path: string): Promise<string | undefined>;
  /** Makes the file if need be. Nothing while another has it open. */
  open(path: string): Promise<OpenFile | undefined>;
}

export async function opfsDisk(workspace: string): Promise<Disk> {
  const tree = await Tree.open(workspace);
  return {
    locks: webLocks(workspace),
    async identify(path) {
      const file = await tree
        .file(path)
        .then((handle) => handle.getFile())
        .catch(ifMissing);
      return file && `${file.size} ${file.lastModified}`;
    },
    async open(path) {
      const file = (await tree.file(path, true)) as unknown as { createSyncAccessHandle(): Promise<OpenFile> };
      return file.createSyncAccessHandle().catch((error) => {
        // A tab that closes can lose its locks before its files.
        if (isNamed(error, "NoModificationAllowedError", "InvalidStateError")) return undefined;
        throw error;
      });
    },
  };
}

export function memoryDisk(): Disk {
  const files = new Map<string, OpenFile>();
  return {
    locks: localLocks(),
    identify: async (path) => (files.has(path) ? path : undefined),
    open: async (path) => files.get(path) ?? files.set(path, memoryFile()).get(path),
  };
}

export function memoryFile(): OpenFile {
  let room = new Uint8Array();
  let size = 0;
  function truncate(wanted: number): void {
    if (wanted > room.length) {
      const larger = new Uint8Array(2 * wanted);
      larger.set(room);
      room = larger;
    }
    room.fill(0, wanted, size);
    size = wanted;
  }
  return {
    truncate,
    read(into, { at }) {
      const bytes = room.subarray(at, Math.min(size, at + into.length));
      into.set(bytes);
      return bytes.length;
    },
    write(bytes, { at }) {
      truncate(Math.max(size, at + bytes.length));
      room.set(bytes, at);
      return bytes.length;
    },
    getSize: () => size,
    flush() {},
    close() {},
  };
}
