// The project in the sidebar: its files, a look at one, and the download.
import { zipSync } from "fflate";
import { dialogHead, showDialog } from "../js/browser/dom/dialog.ts";
import { el, redraw } from "../js/browser/dom/element.ts";
import type { Chalin, Files } from "../js/browser/index.ts";
import { toText } from "../js/browser/workspace/storage.ts";
import { byId } from "./page.ts";
import { listPaths } from "./project.ts";

const MOST_LISTED = 500;
const KEPT = "Files, runs and memory are kept in this browser.";
const NOT_KEPT = "This browser keeps nothing: files, runs and memory are gone when the page closes.";
/** Browsers read a download's address some time after the click. */
const DOWNLOAD_MS = 60_000;

/** Debian's `unzip` garbles accented names unless they come from Unix, and a file from Unix needs a mode. */
const UNIX_FILE = { os: 3, attrs: 0o100644 * 2 ** 16 };

export async function showProject(name: string, { files, isPersistent }: Chalin): Promise<void> {
  const paths = await listPaths(files);
  byId("project-name", HTMLElement).textContent = `· ${name}`;
  byId("storage", HTMLElement).textContent = isPersistent ? KEPT : NOT_KEPT;
  redraw(byId("files", HTMLElement), paths, () => [
    ...paths.slice(0, MOST_LISTED).map((path) => el("li", {}, el("button", { type: "button", value: path }, path))),
    paths.length > MOST_LISTED && el("li", { class: "note" }, `and ${paths.length - MOST_LISTED} more`),
  ]);
}

export function showProgress(done: number, all: number): void {
  const bar = byId("progress", HTMLProgressElement);
  Object.assign(bar, { max: all, value: done });
  byId("loaded", HTMLElement).textContent = `Loading files: ${done} of ${all}`;
  byId("loading", HTMLElement).hidden = done === all;
}

export async function showFile(files: Files, path: string): Promise<void> {
  const bytes = await files.read(path);
  const text = bytes ? (toText(bytes) ?? "This is not a text file.") : "This file is gone.";
  await showDialog(byId("chalin", HTMLElement), new AbortController().signal, (handle) => {
    const content = el("div", { class: "ch-screen" }, el("pre", {}, text || "This file is empty."));
    const body = el("div", { class: "ch-body", role: "document", tabindex: 0 }, content);
    handle.dialog.append(dialogHead(handle, path), body);
    return body;
  });
}

export async function download(name: string, files: Files): Promise<void> {
  const entries: Record<string, Uint8Array> = {};
  for (const path of await listPaths(files)) {
    const bytes = await files.read(path);
    if (bytes) entries[`${name}/${path}`] = bytes;
  }
  const href = URL.createObjectURL(new Blob([zipSync(entries, UNIX_FILE)], { type: "application/zip" }));
  el("a", { href, download: `${name}.zip` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}
