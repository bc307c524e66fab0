import { realpath, stat } from "node:fs/promises";
import { join, relative, sep } from "node:path";

export class OutsideRoot extends Error {}

function confine(root, file) {
  if (relative(root, file).split(sep)[0] === "..") throw new OutsideRoot(file);
  return file;
}

export async function locate(root, path) {
  const realRoot = await realpath(root);
  const follow = async (file) => confine(realRoot, await realpath(confine(realRoot, file)));
  const file = await follow(join(realRoot, path));
  return (await stat(file)).isDirectory() ? follow(join(file, "index.html")) : file;
}
