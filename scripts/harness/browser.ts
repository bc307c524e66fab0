// Pages in headless Chromium: bundled by esbuild, and served from loopback under a strict policy.
import { once } from "node:events";
import { accessSync, constants, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, delimiter, extname, join } from "node:path";
import { build } from "esbuild";
import { type Browser, chromium, type Page } from "playwright-core";
import { CHECKOUT } from "./sandbox.ts";

/** Paths from the root, with their content. */
export type Site = Record<string, string | Uint8Array>;

/** No eval and nothing inline. Only loopback can be reached. */
export const POLICY =
  "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self' http://127.0.0.1:*; img-src 'self' data:";

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

export function launchChromium(): Promise<Browser> {
  return chromium.launch({
    executablePath: findBrowser("Chromium", ["chromium", "chromium-browser", "google-chrome"]),
  });
}

export function findBrowser(label: string, names: string[]): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(isProgram);
  if (!found) throw new Error(`There is no ${label} on PATH. \`npm test\` installs one.`);
  return found;
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** An entry as `/page.js`, with the worker and the module where `attachChalin` looks for them by default. */
export async function bundle(entry: string, alias: Record<string, string> = {}): Promise<Site> {
  const { outputFiles } = await build({
    entryPoints: { page: entry, worker: join(CHECKOUT, "js/browser/worker.ts") },
    absWorkingDir: CHECKOUT,
    nodePaths: [join(CHECKOUT, "node_modules")],
    alias,
    bundle: true,
    format: "esm",
    outdir: "site",
    write: false,
  });
  return {
    ...Object.fromEntries(outputFiles.map((file) => [`/${basename(file.path)}`, file.contents])),
    "/dist/chalin.wasm": readFileSync(join(CHECKOUT, "dist/chalin.wasm")),
    "/index.html":
      '<!doctype html><html lang="en"><title>Chalin</title><link rel="icon" href="data:,"><script type="module" src="/page.js"></script>',
  };
}

export async function serve(site: Site): Promise<{ url: string; close(): void }> {
  const server = createServer((request, response) => {
    const path = (request.url ?? "/").replace(/\?.*/, "").replace(/\/$/, "/index.html");
    const headers = { "content-type": TYPES[extname(path)] ?? "text/plain", "content-security-policy": POLICY };
    response.writeHead(path in site ? 200 : 404, headers).end(site[path]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  return { url, close: () => server.close().closeAllConnections() };
}

/** Collects a page's uncaught errors and its violations of the policy. */
export function faultsOf(page: Page): string[] {
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
  page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && faults.push(message.text()));
  return faults;
}
