// The project, as the page gets it in `chalin.files`. Its callers need not have been type-checked.
import { noteRemoved, noteWritten } from "./loaded.ts";
import { below, hasForeignRoot, PROJECT, resolve, withSlashes } from "./paths.ts";
import { type Files, toBytes } from "./storage.ts";
import type { Workspace } from "./workspace.ts";

const kindOf = (value: unknown) => (value == null ? String(value) : (value.constructor?.name ?? "an object"));

function locate(path: unknown): string {
  if (typeof path !== "string") throw new TypeError(`A path must be a string, not ${kindOf(path)}.`);
  const plain = withSlashes(path);
  // A page spells paths as URLs do, from its own root.
  const isFromProject = plain.startsWith("/") && below(PROJECT, plain) === undefined;
  const whole = resolve(PROJECT, isFromProject ? `.${plain}` : plain);
  if (hasForeignRoot(plain) || below(PROJECT, whole) === undefined) {
    throw new Error(`${path} is outside the project. Give a path relative to it, such as src/a.js.`);
  }
  return whole;
}

function bytesOf(path: string, data: unknown): Uint8Array {
  if (typeof data === "string") return toBytes(data);
  // Unlike `instanceof`, this knows another frame's arrays.
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw new TypeError(`The data for ${path} must be a string or a Uint8Array, not ${kindOf(data)}.`);
}

export function projectFiles({ reading, writing, isMounted }: Workspace): Files {
  return {
    read: (path) => reading((storage) => storage.read(locate(path))),
    list: (folder = "") => reading((storage) => storage.list(locate(folder))),
    write: (path, data) =>
      writing(async (storage) => {
        const whole = locate(path);
        if (whole === PROJECT || /[\\/]$/.test(path)) throw new Error(`"${path}" names a folder. Give a file's path.`);
        const bytes = bytesOf(path, data);
        if (!isMounted) await noteWritten(storage, whole);
        await storage.write(whole, bytes);
      }),
    remove: (path) =>
      writing(async (storage) => {
        const whole = locate(path);
        // The project's own folder stays.
        const names = whole === PROJECT ? (await storage.list(whole)).map((entry) => entry.name) : ["."];
        for (const name of names) {
          await storage.remove(resolve(whole, name));
          await noteRemoved(storage, resolve(whole, name));
        }
      }),
  };
}
