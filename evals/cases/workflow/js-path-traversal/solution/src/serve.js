import { readFile } from "node:fs/promises";
import { locate, OutsideRoot } from "./locate.js";

export async function serve(root, url) {
  try {
    const path = decodeURIComponent(url.split("?")[0]);
    if (path.includes("\0")) throw new URIError("The path has a NUL");
    return { status: 200, body: await readFile(await locate(root, path), "utf8") };
  } catch (error) {
    if (error instanceof URIError) return { status: 400, body: "Bad request" };
    if (error instanceof OutsideRoot) return { status: 403, body: "Forbidden" };
    return { status: 404, body: "Not found" };
  }
}
