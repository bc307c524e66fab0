// Which folder each workspace has open. Only IndexedDB can keep a folder's handle.

const DATABASE = "chalin-folders";
const STORE = "folders";

interface Remembered {
  workspace: string;
  handle: FileSystemDirectoryHandle;
}

async function transact<T>(mode: IDBTransactionMode, use: (store: IDBObjectStore) => IDBRequest<T>): Promise<T> {
  const database = await new Promise<IDBDatabase>((resolve, reject) => {
    const opening = indexedDB.open(DATABASE);
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE, { keyPath: "workspace" });
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
  return new Promise<T>((resolve, reject) => {
    const transaction = database.transaction(STORE, mode);
    const request = use(transaction.objectStore(STORE));
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  }).finally(() => database.close());
}

export async function handleOf(workspace: string): Promise<FileSystemDirectoryHandle | undefined> {
  return (await transact<Remembered | undefined>("readonly", (store) => store.get(workspace)))?.handle;
}

export const rememberHandle = (workspace: string, handle: FileSystemDirectoryHandle) =>
  transact("readwrite", (store) => store.put({ workspace, handle } satisfies Remembered));

export const forgetHandle = (workspace: string) => transact("readwrite", (store) => store.delete(workspace));

/** The workspace that has this very folder open. Another folder of the same name does not count. */
export async function workspaceOfFolder(handle: FileSystemDirectoryHandle): Promise<string | undefined> {
  for (const known of await transact<Remembered[]>("readonly", (store) => store.getAll())) {
    if (await handle.isSameEntry(known.handle).catch(() => false)) return known.workspace;
  }
  return undefined;
}
