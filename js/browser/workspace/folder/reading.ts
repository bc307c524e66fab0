// Brings what has changed in the folder into the project. It never writes to the folder, and loses no change of the project's.
import { messageOf } from "../../../core/types.ts";
import type { Copy } from "./copy.ts";
import { bytesOf, type Listing } from "./disk.ts";
import { LARGEST_FILE, TOO_LARGE } from "./limits.ts";
import { type Ask, keepBothQuestion, type Outcome } from "./screens.ts";
import { type Common, setCommon, versionOf } from "./versions.ts";

export type Progress = (done: number, all: number) => void;

export interface Reading {
  listing: Listing;
  copy: Copy;
  /** Is brought up to date. */
  common: Common;
  ask: Ask;
  onProgress?: Progress;
}

export async function readChanges({ listing, copy, common, ask, onProgress }: Reading): Promise<Outcome> {
  const outcome: Outcome = { done: [], refused: [] };
  const leftOut = [...listing.leftOut];
  const conflicts = new Map<string, Uint8Array | undefined>();
  const empty = await versionOf(new Uint8Array());

  async function read(path: string): Promise<void> {
    const known = common.files.get(path);
    const file = await listing.files.get(path)?.getFile();
    // A large file that was written from here stays in the project.
    const isLarge = file !== undefined && file.size > LARGEST_FILE && file.size !== known?.size;
    if (isLarge) leftOut.push(`${path} (${TOO_LARGE})`);
    const bytes = isLarge ? undefined : await bytesOf(file);
    const version = await versionOf(bytes);
    if (version === known?.version) {
      if (isLarge && (await copy.read(path))) conflicts.set(path, undefined);
      return;
    }
    // A reading that was cut short leaves an empty file.
    const replaceable = known ? [known.version, version] : [undefined, empty, version];
    if (!(await copy.replace(path, replaceable, bytes))) return void conflicts.set(path, bytes);
    await setCommon(common, path, bytes);
    outcome.done.push({
      path,
      note: isLarge ? `left out, ${TOO_LARGE}` : !bytes ? "deleted" : known ? "changed" : "new",
    });
  }

  async function keepBoth(path: string, bytes: Uint8Array | undefined): Promise<void> {
    const aside = await copy.setAside(path, (other) => listing.files.has(other));
    if (!(await copy.replace(path, [undefined], bytes))) throw new Error("it has changed here meanwhile");
    await setCommon(common, path, bytes);
    outcome.done.push({ path, note: aside ? `the version from here is now ${aside}` : "it had been deleted here" });
  }

  // Deletions come first, since a folder may have taken a file's name.
  const paths = [...[...common.files.keys()].filter((path) => !listing.files.has(path)), ...listing.files.keys()];
  const refuse = (path: string) => (error: unknown) => {
    outcome.refused.push({ path, note: messageOf(error) });
    if (!common.files.has(path)) leftOut.push(`${path} (${messageOf(error)})`);
  };
  for (const [at, path] of paths.entries()) {
    onProgress?.(at, paths.length);
    await read(path).catch(refuse(path));
  }
  onProgress?.(paths.length, paths.length);
  const isKeepingBoth = conflicts.size > 0 && (await ask(keepBothQuestion([...conflicts.keys()]))) === "Keep both";
  for (const [path, bytes] of conflicts) {
    if (isKeepingBoth) await keepBoth(path, bytes).catch(refuse(path));
    else outcome.refused.push({ path, note: "it has changed on both sides" });
  }
  common.isWhole = true;
  common.leftOut = leftOut.sort();
  return outcome;
}
