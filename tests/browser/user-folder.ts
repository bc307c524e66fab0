// A folder of the user's, for a page to open. Its handles are real: they are OPFS's, outside Chalin's part of it,
// since no test can answer the system's picker. Files are given as text with one character to a byte.
import type { Page } from "playwright-core";

export function userFolder(page: Page, path: string) {
  const handle = () =>
    page.evaluateHandle(async (path) => {
      let folder = await navigator.storage.getDirectory();
      for (const name of path.split("/")) folder = await folder.getDirectoryHandle(name, { create: true });
      return folder;
    }, path);

  /** As the user's editor would. Null deletes a file or a folder. */
  const change = async (files: Record<string, string | null>) =>
    (await handle()).evaluate(async (root, files) => {
      for (const [path, content] of Object.entries(files)) {
        const parts = path.split("/");
        const name = parts.pop();
        let folder = root;
        for (const part of parts) folder = await folder.getDirectoryHandle(part, { create: true });
        if (content === null) await folder.removeEntry(name, { recursive: true });
        if (content === null) continue;
        const stream = await (await folder.getFileHandle(name, { create: true })).createWritable();
        await stream.write(Uint8Array.from(content, (it) => it.charCodeAt(0)));
        await stream.close();
      }
    }, files);

  /** An empty folder is listed too, and a large file by its size. */
  const contents = async () =>
    (await handle()).evaluate(async (root) => {
      const found = {};
      async function walk(folder, start) {
        const entries = await Array.fromAsync(folder.values());
        if (entries.length === 0) found[start] = "empty";
        for (const entry of entries) {
          if (entry.kind === "directory") await walk(entry, `${start}${entry.name}/`);
          if (entry.kind === "directory") continue;
          const bytes = new Uint8Array(await (await entry.getFile()).arrayBuffer());
          found[start + entry.name] = bytes.length > 10_000 ? bytes.length : String.fromCharCode(...bytes);
        }
      }
      await walk(root, "");
      return found;
    });

  /** Makes it what the page's picker gives. */
  const choose = async () =>
    (await handle()).evaluate((folder) => {
      globalThis.showDirectoryPicker = async () => folder;
    });

  return { handle, change, contents, choose };
}
