// Picking a folder that changes can be written back to, and showing how it stands.
import type { FolderStatus } from "../js/browser/index.ts";
import { listFolder } from "../js/browser/workspace/folder/disk.ts";
import { isNamed } from "../js/browser/workspace/opfs.ts";
import { byId } from "./page.ts";

declare global {
  /** Only Chromium has it, and only on a secure page. */
  var showDirectoryPicker: (() => Promise<FileSystemDirectoryHandle>) | undefined;
}

export const canOpenFolders = globalThis.showDirectoryPicker !== undefined;

/** Nothing if the user cancels. The right to write is asked for only when there is something to write. */
export async function pickFolder(): Promise<FileSystemDirectoryHandle | undefined> {
  const handle = await globalThis.showDirectoryPicker?.().catch((error) => {
    if (!isNamed(error, "AbortError")) throw error;
    return undefined;
  });
  // One that cannot be a project is refused before the project at hand is closed.
  if (handle) await listFolder(handle);
  return handle;
}

export function showFolder(status: FolderStatus | undefined): void {
  const { name, isWhole = true, unwritten = [] } = status ?? {};
  const changes = unwritten.length === 1 ? "1 changed file is" : `${unwritten.length} changed files are`;
  byId("folder-actions", HTMLElement).hidden = !status;
  byId("unwritten", HTMLElement).hidden = unwritten.length === 0;
  byId("unwritten-count", HTMLElement).textContent = `${changes} not in the folder ${name} yet.`;
  byId("unread", HTMLElement).hidden = isWhole;
}
