// Telling versions of a file apart, and the record of those that the folder and the project last had in common.
import { type Storage, toBase64, toBytes, toText } from "../storage.ts";

/** A digest of a file's content. Nothing stands for a file that is not there. */
export type Version = string | undefined;

export interface Common {
  /** False until the folder has once been read to its end. */
  isWhole: boolean;
  files: Map<string, { version: string; size: number }>;
  /** What the folder had at the last reading and the project lacks, as the user is told. */
  leftOut: string[];
}

/** Outside the project and the home folder, so that no tool can change it. */
const RECORD = "/folder.json";

export async function versionOf(bytes: Uint8Array | undefined): Promise<Version> {
  return bytes && toBase64(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes as Uint8Array<ArrayBuffer>)));
}

export async function setCommon({ files }: Common, path: string, bytes: Uint8Array | undefined): Promise<void> {
  const version = await versionOf(bytes);
  if (bytes && version) files.set(path, { version, size: bytes.length });
  else files.delete(path);
}

/** Nothing if the workspace has no folder open. A file is empty until its first write has ended. */
export async function readCommon(storage: Storage): Promise<Common | undefined> {
  const text = toText((await storage.read(RECORD)) ?? new Uint8Array());
  if (!text) return undefined;
  const { files, ...rest } = JSON.parse(text);
  return { ...rest, files: new Map(files) };
}

export const writeCommon = (storage: Storage, common: Common) =>
  storage.write(RECORD, toBytes(JSON.stringify({ ...common, files: [...common.files] })));

export const removeCommon = (storage: Storage) => storage.remove(RECORD);
