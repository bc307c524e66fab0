// The file ports. Small operations are synchronous: that is quicker than the thread pool, and it
// keeps writes in the order of their requests.
import { isUtf8 } from "node:buffer";
import { createHash, randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import type { Contents, Entry, FolderId, Resolved, WriteMode } from "../core/protocol.ts";
import { MAX_HASHED_BYTES, messageOf, PortError, type PortGroup } from "../core/types.ts";
import { hold, takeLock } from "./lock.ts";

const MAX_LINKS = 40;
/** Made once, since a stack trace costs more than the look-up. */
const NOT_FOUND = new PortError("notFound", "there is no such file");

export const filePorts: Omit<PortGroup<"files">, "files.loaded"> = {
  "files.stat": ({ paths }) => paths.map(entry),
  "files.list": ({ path, kindsOnly }) => named(() => (kindsOnly ? listKinds(path) : list(path))),
  "files.resolve": ({ path }) => resolve(path),
  "files.read": ({ path, maxBytes }) => named(() => read(path, maxBytes)),
  "files.digest": async ({ paths }) => {
    const digests: (string | null)[] = [];
    for (const path of paths) digests.push(await digest(path));
    return digests;
  },
  "files.write": ({ path, text, mode }) => {
    fs.mkdirSync(dirname(path), { recursive: true });
    named(() => write(path, text, mode));
  },
  "files.remove": ({ path }) => named(() => fs.unlinkSync(path)),
  "files.move": ({ from, to }) => named(() => move(from, to)),
  "files.identify": ({ paths }) => paths.map(identify),
  "files.removeFolder": ({ path }) => fs.promises.rm(path, { recursive: true, force: true }),
  "files.makeFolder": ({ path, private: isPrivate }) => {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.mkdirSync(path, { recursive: true, mode: isPrivate ? 0o700 : 0o777 });
  },
  "files.makeLinks": ({ links }) => {
    for (const { path, target, isFolder } of links.filter((link) => !statOf(fs.lstatSync, link.path))) {
      fs.mkdirSync(dirname(path), { recursive: true });
      // On Windows only a junction needs no special right.
      fs.symlinkSync(target, path, isFolder ? "junction" : "file");
    }
  },
  "files.setPermissions": ({ path, permissions }) => fs.chmodSync(path, permissions),
  "files.lock": ({ path }, request) => hold(takeLock(path), request),
};

function isMissing(error: unknown): boolean {
  return ["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "");
}

/** Turns Node's error codes into the kinds of `PortError` that the core acts on. */
function named<T>(operation: () => T): T {
  try {
    return operation();
  } catch (error) {
    if (isMissing(error)) throw new PortError("notFound", messageOf(error));
    throw (error as NodeJS.ErrnoException).code === "EEXIST" ? new PortError("exists", messageOf(error)) : error;
  }
}

function statOf(stat: typeof fs.statSync, path: string): fs.Stats | undefined {
  try {
    return stat(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function entry(path: string): Entry | null {
  const own = statOf(fs.lstatSync, path);
  if (!own) return null;
  const target = (own.isSymbolicLink() && statOf(fs.statSync, path)) || own;
  const kind = target.isFile() ? "file" : target.isDirectory() ? "folder" : "other";
  return {
    name: basename(path),
    kind,
    isLink: own.isSymbolicLink(),
    size: target.size,
    changedAt: target.ctimeMs,
    datesFrom: Math.min(own.birthtimeMs || own.mtimeMs, own.mtimeMs),
    inode: target.ino,
    permissions: target.mode & 0o7777,
  };
}

function list(folder: string): Entry[] {
  return fs.readdirSync(folder).flatMap((name) => entry(join(folder, name)) ?? []);
}

function listKinds(folder: string): Entry[] {
  return fs.readdirSync(folder, { withFileTypes: true }).flatMap((found) => {
    const { name } = found;
    if (!found.isFile() && !found.isDirectory()) return entry(join(folder, name)) ?? [];
    return { name, kind: found.isFile() ? "file" : "folder", isLink: false, size: 0, changedAt: 0 };
  });
}

function identify(path: string): FolderId | null {
  if (!fs.existsSync(path)) return null;
  const stats = fs.statSync(path, { bigint: true });
  return { device: `${stats.dev}`, inode: `${stats.ino}`, birth: `${stats.birthtimeNs}` };
}

function move(from: string, to: string): void {
  fs.mkdirSync(dirname(to), { recursive: true });
  try {
    fs.renameSync(from, to);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EXDEV") throw error;
    // A file that cannot be removed is not copied, since every later attempt would copy it again.
    fs.accessSync(dirname(from), fs.constants.W_OK);
    fs.writeFileSync(`${to}.tmp`, fs.readFileSync(from), { flush: true });
    fs.renameSync(`${to}.tmp`, to);
    fs.unlinkSync(from);
  }
}

/** Like realpath, but also for a path that is not there yet, or a link that leads to nothing. */
export function resolve(path: string, linksFollowed = 0): Resolved {
  // Asking first is several times quicker than catching the error, and most paths asked about are missing.
  if (fs.existsSync(path)) return { path: fs.realpathSync.native(path).replaceAll(sep, "/"), exists: true };
  if (linksFollowed > MAX_LINKS) throw new Error(`${path} leads through too many links`);
  if (dirname(path) === path) return { path: path.replaceAll(sep, "/"), exists: false };
  const folder = resolve(dirname(path), linksFollowed).path;
  const leaf = join(folder, basename(path));
  if (!statOf(fs.lstatSync, leaf)?.isSymbolicLink()) return { path: leaf.replaceAll(sep, "/"), exists: false };
  const target = fs.readlinkSync(leaf);
  return resolve(isAbsolute(target) ? target : `${folder}/${target}`, linksFollowed + 1);
}

function read(path: string, maxBytes: number): Contents {
  const stats = fs.statSync(path, { throwIfNoEntry: false });
  if (!stats) throw NOT_FOUND;
  // Reading a pipe or a device would never end.
  if (!stats.isFile()) throw new Error("it is not a regular file");
  if (stats.size > maxBytes) throw new PortError("tooLarge", `${path} has ${stats.size} bytes`);
  const bytes = fs.readFileSync(path);
  return isUtf8(bytes) ? { text: bytes.toString() } : { base64: bytes.toString("base64") };
}

async function digest(path: string): Promise<string | null> {
  const stats = statOf(fs.lstatSync, path);
  if (!stats) return null;
  if (stats.isSymbolicLink()) return `link ${fs.readlinkSync(path)}`;
  if (stats.isDirectory()) return "folder";
  const isHashed = stats.isFile() && stats.size <= MAX_HASHED_BYTES;
  const bytes = isHashed ? await fs.promises.readFile(path).catch(() => undefined) : undefined;
  return `${stats.mode} ${bytes ? createHash("sha256").update(bytes).digest("hex") : `${stats.size} ${stats.mtimeMs}`}`;
}

function write(path: string, text: string, mode: WriteMode): void {
  if (mode !== "replace") {
    fs.writeFileSync(path, text, {
      flag: mode === "append" ? "a" : "wx",
      mode: mode === "createPrivate" ? 0o600 : 0o666,
    });
    return;
  }
  const draft = `${path}.${randomUUID()}.tmp`;
  const old = statOf(fs.lstatSync, path);
  try {
    fs.writeFileSync(draft, text, { flag: "wx", flush: true, mode: old?.isFile() ? old.mode : undefined });
    fs.renameSync(draft, path);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}
