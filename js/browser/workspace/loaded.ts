// Which files in the project's `.pi-chalin` came from the page. A page has no git to tell them from Chalin's own.
import { STATE } from "./folder/limits.ts";
import { below, HOME, PROJECT } from "./paths.ts";
import { type Storage, toBytes } from "./storage.ts";
import type { Workspace } from "./workspace.ts";

const STATE_FOLDER = `${PROJECT}/${STATE}`;
const LEDGER = `${HOME}/.pi/chalin/loaded.json`;
const COSTS = `${HOME}/.pi/chalin/costs`;

interface Ledger {
  /** The paths that the page has written through `chalin.files`. */
  written: string[];
  /** The size of each file that the first release left in the page's own file system, by its path. */
  inherited: Record<string, number>;
}

async function readLedger(storage: Storage): Promise<Ledger> {
  const bytes = await storage.read(LEDGER);
  return { written: [], inherited: {}, ...(bytes?.length ? JSON.parse(new TextDecoder().decode(bytes)) : {}) };
}

const writeLedger = (storage: Storage, ledger: Ledger) => storage.write(LEDGER, toBytes(JSON.stringify(ledger)));

async function sizesBelow(storage: Storage, folder: string): Promise<[path: string, size: number][]> {
  const found: [string, number][] = [];
  for (const { name, kind, size } of await storage.list(folder)) {
    if (kind === "folder") found.push(...(await sizesBelow(storage, `${folder}/${name}`)));
    else found.push([`${folder}/${name}`, size]);
  }
  return found;
}

/** A workspace with costs and no ledger is one of the first release's, which kept its runs and features in the project. */
export function startLedger({ writing, isMounted }: Workspace): Promise<void> {
  return writing(async (storage) => {
    if (await storage.stat(LEDGER)) return;
    const inherited = isMounted && (await storage.stat(COSTS)) ? await sizesBelow(storage, STATE_FOLDER) : [];
    await writeLedger(storage, { written: [], inherited: Object.fromEntries(inherited) });
  });
}

/** Comes before the write, so that a tab that closes in between leaves no file unnoted. */
export async function noteWritten(storage: Storage, path: string): Promise<void> {
  if (!below(STATE_FOLDER, path)) return;
  const ledger = await readLedger(storage);
  if (!ledger.written.includes(path)) await writeLedger(storage, { ...ledger, written: [...ledger.written, path] });
}

export async function noteRemoved(storage: Storage, path: string): Promise<void> {
  if (below(STATE_FOLDER, path) === undefined) return;
  const ledger = await readLedger(storage);
  await writeLedger(storage, { ...ledger, written: ledger.written.filter((it) => below(path, it) === undefined) });
}

/** The page's own file system can change unseen, so all that is there counts as loaded. */
export function loadedFiles({ reading, isMounted }: Workspace, folder: string): Promise<string[]> {
  return reading(async (storage) => {
    const { written, inherited } = await readLedger(storage);
    const mounted = isMounted ? await sizesBelow(storage, folder) : [];
    // Memory is never read from there.
    const brought = mounted.filter(
      ([path, size]) => inherited[path] !== size && !path.startsWith(`${STATE_FOLDER}/memory.sqlite`),
    );
    return [...written, ...brought.map(([path]) => path)].flatMap((path) => below(folder, path) ?? []);
  });
}
