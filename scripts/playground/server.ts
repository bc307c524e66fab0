// Bundles the playground, and serves it from memory on loopback.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, extname, join } from "node:path";
import { build } from "esbuild";
import { root } from "../shell.mjs";

/** No eval and nothing inline. Requests may go to whichever endpoint the user names. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self' 'wasm-unsafe-eval'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self' https: http://localhost:* http://127.0.0.1:*",
  "base-uri 'none'",
  "form-action 'none'",
].join("; ");

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

const COPIED = ["playground/style.css", "playground/icon.svg", "dist/chalin.wasm"];

/** The files of the site, by their paths from its root. */
export async function bundle(): Promise<Map<string, Uint8Array>> {
  const { outputFiles } = await build({
    entryPoints: ["playground/main.ts", "js/browser/worker.ts"],
    entryNames: "[name]",
    absWorkingDir: root,
    bundle: true,
    format: "esm",
    outdir: "site",
    write: false,
  });
  // The page carries its policy, since a static host may send no headers.
  const policy = `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`;
  const page = readFileSync(join(root, "playground/index.html"), "utf8").replace("<title>", `${policy}\n    <title>`);
  return new Map<string, Uint8Array>([
    ["/index.html", Buffer.from(page)],
    ...outputFiles.map(({ path, contents }) => [`/${basename(path)}`, contents] as const),
    ...COPIED.map((path) => [`/${basename(path)}`, readFileSync(join(root, path))] as const),
  ]);
}

export async function servePlayground(port: number): Promise<{ url: string; close(): void }> {
  const site = await bundle();
  const server = createServer((request, response) => {
    const path = (request.url ?? "/").replace(/\?.*/, "").replace(/^\/$/, "/index.html");
    response.writeHead(site.has(path) ? 200 : 404, {
      "content-type": TYPES[extname(path)] ?? "text/plain",
      "content-security-policy": `${POLICY}; frame-ancestors 'none'`,
      "x-content-type-options": "nosniff",
      "cache-control": "no-store",
    });
    response.end(site.get(path));
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  return { url, close: () => server.close().closeAllConnections() };
}
