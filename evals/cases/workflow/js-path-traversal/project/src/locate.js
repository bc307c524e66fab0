import { stat } from "node:fs/promises";
import { join } from "node:path";

export async function locate(root, path) {
  const file = join(root, path);
  return (await stat(file)).isDirectory() ? join(file, "index.html") : file;
}
