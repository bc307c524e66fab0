import { readFile } from "node:fs/promises";
import { locate } from "./locate.js";

export async function serve(root, url) {
  const path = decodeURIComponent(url.split("?")[0]);
  try {
    return { status: 200, body: await readFile(await locate(root, path), "utf8") };
  } catch {
    return { status: 404, body: "Not found" };
  }
}
