// A folder on the user's disk, of which the project is a copy. Agents only ever reach the copy.
import type { Screen } from "../../../core/protocol.ts";
import { PageUi, type Ui, UNASKED } from "../../ui.ts";
import type { Workspace } from "../workspace.ts";
import { Copy } from "./copy.ts";
import { Disk, listFolder } from "./disk.ts";
import { forgetHandle, handleOf, rememberHandle } from "./handles.ts";
import { type Progress, readChanges } from "./reading.ts";
import { type Ask, openedScreen, plainText, readScreen, writtenScreen } from "./screens.ts";
import { type Common, readCommon, removeCommon, writeCommon } from "./versions.ts";
import { writeChanges } from "./writing.ts";

export interface FolderStatus {
  name: string;
  /** False until `read` has once come to its end. */
  isWhole: boolean;
  /** The files whose changes the folder has yet to get. */
  unwritten: string[];
  /** What the folder has and the project lacks. */
  leftOut: string[];
}

export interface Folder {
  /** Makes this the workspace's folder, also for later visits. Call `read` next. */
  open(handle: FileSystemDirectoryHandle): Promise<void>;
  /** Nothing if no folder is open. It needs no permission. */
  status(): Promise<FolderStatus | undefined>;
  /** Brings what has changed in the folder into the project. Call it on a click, so that the browser can ask. */
  read(onProgress?: Progress): Promise<void>;
  /** Shows the project's changes, and writes those that the user approves. Call it on a click too. */
  write(): Promise<void>;
  /** Forgets the folder. The project keeps its files. */
  close(): Promise<void>;
}

export function folderOf(name: string, workspace: Workspace, ui: Ui): Folder {
  const { ports } = new PageUi(ui);
  const copy = new Copy(workspace);
  const show = (screen: Screen) => ports["ui.show"]({ screen, text: plainText(screen) }, UNASKED);
  const ask: Ask = async ({ screen, choices }) => {
    const chosen = await ports["ui.ask"]?.({ screen, text: plainText(screen), choices }, UNASKED);
    return choices[chosen ?? -1];
  };

  async function opened() {
    const common = await workspace.reading(readCommon);
    const handle = common && (await handleOf(name));
    return common && handle && { common, handle };
  }

  async function alone(work: () => Promise<void>): Promise<void> {
    const release = await workspace.locks.take("folder");
    if (!release) throw new Error("The folder is being read or written already, here or in another tab.");
    await work().finally(release);
  }

  const exchange = (work: (handle: FileSystemDirectoryHandle, common: Common) => Promise<Screen | undefined>) =>
    alone(async () => {
      const { handle, common } = (await opened()) ?? {};
      if (!handle || !common) throw new Error("No folder is open.");
      const screen = await work(handle, common).finally(() => workspace.writing((it) => writeCommon(it, common)));
      if (screen) await show(screen);
    });

  return {
    open: (handle) =>
      alone(async () => {
        if (await (await opened())?.handle.isSameEntry(handle)) return;
        // In this order, one folder's record is never taken for another's.
        await workspace.writing(removeCommon);
        await rememberHandle(name, handle);
        await workspace.writing((storage) => writeCommon(storage, { isWhole: false, files: new Map(), leftOut: [] }));
      }),
    async status() {
      const { handle, common } = (await opened()) ?? {};
      if (!handle || !common) return undefined;
      const unwritten = common.isWhole ? (await copy.changedSince(common)).paths : [];
      return { name: handle.name, isWhole: common.isWhole, unwritten, leftOut: common.leftOut };
    },
    read: (onProgress) =>
      exchange(async (handle, common) => {
        await Disk.open(handle, "read");
        const wasWhole = common.isWhole;
        const outcome = await readChanges({ listing: await listFolder(handle), copy, common, ask, onProgress });
        return wasWhole ? readScreen(handle.name, outcome) : openedScreen(handle.name, outcome, common.leftOut);
      }),
    write: () =>
      exchange(async (handle, common) => {
        const disk = await Disk.open(handle, "readwrite");
        const outcome = await writeChanges({ name: handle.name, disk, copy, common, ask });
        return outcome && writtenScreen(handle.name, outcome);
      }),
    close: () =>
      alone(async () => {
        if (!(await workspace.reading(readCommon))) return;
        await workspace.writing(removeCommon);
        await forgetHandle(name);
      }),
  };
}
