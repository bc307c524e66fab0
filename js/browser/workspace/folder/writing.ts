// Writes the project's changes to the folder: only the bytes that the user was shown, and only over the version
// that they were shown against.
import { messageOf } from "../../../core/types.ts";
import type { Copy } from "./copy.ts";
import type { Change } from "./diff.ts";
import { bytesOf, type Disk } from "./disk.ts";
import { type Ask, type Outcome, oneFileQuestion, writeQuestion } from "./screens.ts";
import { type Common, setCommon, versionOf } from "./versions.ts";

const CONFLICT = "it has changed in the folder too; read the folder's changes to keep both versions";
const NEVER = "this name is never written";

export interface Writing {
  name: string;
  disk: Disk;
  copy: Copy;
  /** Is brought up to date. */
  common: Common;
  ask: Ask;
}

/** Nothing if the user declines. */
export async function writeChanges(writing: Writing): Promise<Outcome | undefined> {
  const { disk, common } = writing;
  const { changes, refused } = await findChanges(writing);
  const approved = changes.length > 0 ? await approve(writing, changes, refused) : [];
  if (changes.length > 0 && approved.length === 0) return undefined;
  const done: Outcome["done"] = [];
  // Deletions come first, since a new file may need the name.
  for (const { path, before, after } of approved.toSorted((a, b) => Number(!b.after) - Number(!a.after))) {
    try {
      await disk.replace(path, await versionOf(before), after);
      await setCommon(common, path, after);
      done.push({ path, note: !after ? "deleted" : before ? "changed" : "new" });
    } catch (error) {
      refused.push({ path, note: messageOf(error) });
    }
  }
  return { done, refused };
}

async function findChanges({ disk, copy, common }: Writing) {
  const { paths, withheld } = await copy.changedSince(common);
  const changes: Change[] = [];
  const refused = withheld.map((path) => ({ path, note: NEVER }));
  async function compare(path: string): Promise<void> {
    const known = common.files.get(path);
    const [file, after] = await Promise.all([disk.find(path), copy.read(path)]);
    // A file of any other size has changed, and may be too large to read.
    if (file && file.size !== known?.size && file.size !== after?.length) throw new Error(CONFLICT);
    const before = await bytesOf(file);
    const version = await versionOf(before);
    if (version === (await versionOf(after))) await setCommon(common, path, after);
    else if (version === known?.version) changes.push({ path, before, after });
    else throw new Error(CONFLICT);
  }
  for (const path of paths) await compare(path).catch((error) => refused.push({ path, note: messageOf(error) }));
  return { changes, refused };
}

async function approve({ name, ask }: Writing, changes: Change[], refused: Outcome["refused"]): Promise<Change[]> {
  const answer = await ask(writeQuestion(name, changes, refused));
  if (answer !== "Choose file by file") return answer === "Write" ? changes : [];
  const approved: Change[] = [];
  for (const [at, change] of changes.entries()) {
    const answer = await ask(oneFileQuestion(change, at, changes.length));
    if (answer === undefined) return [];
    if (answer === "Write") approved.push(change);
  }
  return approved;
}
