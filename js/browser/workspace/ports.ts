// The file ports. A workspace has neither links nor permissions.
import type { Entry } from "../../core/protocol.ts";
import { MAX_HASHED_BYTES, PortError, type PortGroup } from "../../core/types.ts";
import type { LockHolder } from "../locks.ts";
import { loadedFiles } from "./loaded.ts";
import { resolve } from "./paths.ts";
import { type FileEntry, type Storage, toBase64, toBytes, toText } from "./storage.ts";
import type { Workspace } from "./workspace.ts";

const plain = (path: string) => resolve("/", path);
const asEntry = (entry: FileEntry): Entry => ({ ...entry, isLink: false });

export function filePorts(
  workspace: Workspace,
  holder: LockHolder,
): Omit<PortGroup<"files">, "files.makeLinks" | "files.move" | "files.identify"> {
  const { reading, writing, locks } = workspace;
  return {
    "files.stat": ({ paths }) =>
      reading(async (storage) => {
        const entries = await Promise.all(paths.map((path) => storage.stat(plain(path))));
        return entries.map((entry) => (entry ? asEntry(entry) : null));
      }),
    "files.list": ({ path }) =>
      reading(async (storage) => {
        if ((await storage.stat(plain(path)))?.kind !== "folder")
          throw new PortError("notFound", "there is no such folder");
        return (await storage.list(plain(path))).map(asEntry);
      }),
    "files.loaded": ({ path }) => loadedFiles(workspace, plain(path)),
    "files.resolve": ({ path }) =>
      reading(async (storage) => ({ path: plain(path), exists: (await storage.stat(plain(path))) !== undefined })),
    "files.read": ({ path, maxBytes }) =>
      reading(async (storage) => {
        const { size } = await existingFile(storage, plain(path));
        if (size > maxBytes) throw new PortError("tooLarge", `${path} has ${size} bytes`);
        const bytes = (await storage.read(plain(path))) ?? new Uint8Array();
        const text = toText(bytes);
        return text === undefined ? { base64: toBase64(bytes) } : { text };
      }),
    "files.digest": ({ paths }) =>
      reading(async (storage) => {
        const digests: (string | null)[] = [];
        for (const path of paths) digests.push(await digest(storage, plain(path)));
        return digests;
      }),
    "files.write": ({ path, text, mode }) =>
      writing(async (storage) => {
        if (mode === "append") return storage.append(plain(path), toBytes(text));
        if (mode !== "replace" && (await storage.stat(plain(path)))) throw new PortError("exists", `${path} exists`);
        return storage.write(plain(path), toBytes(text));
      }),
    "files.remove": ({ path }) =>
      writing(async (storage) => {
        await existingFile(storage, plain(path));
        await storage.remove(plain(path));
      }),
    "files.removeFolder": ({ path }) => writing((storage) => storage.remove(plain(path))),
    "files.makeFolder": ({ path }) => writing((storage) => storage.makeFolder(plain(path))),
    "files.setPermissions": () => {},
    // The next owner's reads queue behind pending writes, so they see what was written under this lock.
    "files.lock": ({ path }, request) => holder.hold(() => locks.take(plain(path)), request),
  };
}

async function existingFile(storage: Storage, path: string): Promise<FileEntry> {
  const entry = await storage.stat(path);
  if (!entry) throw new PortError("notFound", "there is no such file");
  if (entry.kind !== "file") throw new Error("it is not a regular file");
  return entry;
}

async function digest(storage: Storage, path: string): Promise<string | null> {
  const entry = await storage.stat(path);
  if (entry?.kind !== "file") return entry?.kind ?? null;
  // An insecure page has no `subtle`.
  const bytes = crypto.subtle && entry.size <= MAX_HASHED_BYTES ? await storage.read(path) : undefined;
  if (!bytes) return `${entry.size} ${entry.changedAt}`;
  return toBase64(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes as Uint8Array<ArrayBuffer>)));
}
