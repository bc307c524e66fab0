// The page's own file system, in the place of the project.
import { below, nameOf, PROJECT, parentOf } from "./paths.ts";
import { type Files, folderEntry, joined, type Storage } from "./storage.ts";

export function mount(files: Files, rest: Storage): Storage {
  const inProject = (path: string) => below(PROJECT, path);
  // `Files` has no empty folders, so those that the core makes are kept in the workspace's own storage.
  async function list(path: string) {
    const own = inProject(path);
    const made = await rest.list(path);
    if (own === undefined) return made;
    const entries = [...made.filter((entry) => entry.kind === "folder"), ...(await files.list(own))];
    return [...new Map(entries.map((entry) => [entry.name, entry])).values()];
  }
  const either =
    <Args extends unknown[], T>(own: (path: string, ...args: Args) => T, other: (path: string, ...args: Args) => T) =>
    (path: string, ...args: Args) => {
      const relative = inProject(path);
      return relative ? own(relative, ...args) : other(path, ...args);
    };

  return {
    list,
    makeFolder: rest.makeFolder,
    async stat(path) {
      if (path === PROJECT) return folderEntry(nameOf(path));
      if (!inProject(path)) return rest.stat(path);
      return (await list(parentOf(path))).find((entry) => entry.name === nameOf(path));
    },
    read: either((path) => files.read(path), rest.read),
    write: either((path, data: Uint8Array) => files.write(path, data), rest.write),
    append: either(
      async (path, data: Uint8Array) => files.write(path, joined(await files.read(path), data)),
      rest.append,
    ),
    async remove(path) {
      const own = inProject(path);
      if (own) await files.remove(own);
      await rest.remove(path);
    },
  };
}
