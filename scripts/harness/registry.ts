// An npm registry on loopback with Chalin's runtime dependencies, packed from the checkout's node_modules.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { CHECKOUT } from "./pi-program.ts";

export interface Registry {
  /** The variables that make npm use it. */
  env: Record<string, string>;
  /** The hash of each package's archive, which differs from that of the published one. */
  integrity: Record<string, string>;
  close(): void;
}

const manifestIn = (folder: string) => JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));

/** The archives are written to `scratch`. */
export async function serveDependencies(scratch: string): Promise<Registry> {
  const replies = new Map<string | undefined, string | Buffer>();
  const server = createServer(({ url }, response) => {
    response.writeHead(replies.has(url) ? 200 : 404).end(replies.get(url));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const hashes: Record<string, string> = {};
  const names = new Set(Object.keys(manifestIn(CHECKOUT).dependencies));
  for (const name of names) {
    const folder = join(CHECKOUT, "node_modules", name);
    const { version, engines, bin, dependencies = {} } = manifestIn(folder);
    for (const needed of Object.keys(dependencies)) names.add(needed);
    const archive = join(scratch, `${name}.tgz`);
    // `npm pack` would run the package's `prepare` script.
    await promisify(execFile)("tar", ["-czf", archive, "-C", dirname(folder), name]);
    const bytes = readFileSync(archive);
    const path = `/${name}/-/${name}-${version}.tgz`;
    const dist = { tarball: origin + path, integrity: `sha512-${createHash("sha512").update(bytes).digest("base64")}` };
    const versions = { [version]: { name, version, engines, bin, dependencies, dist } };
    replies.set(`/${name}`, JSON.stringify({ name, "dist-tags": { latest: version }, versions }));
    replies.set(path, bytes);
    hashes[name] = dist.integrity;
  }
  const env = {
    npm_config_registry: origin,
    npm_config_noproxy: "127.0.0.1",
    npm_config_cache: join(scratch, "npm-cache"),
    npm_config_update_notifier: "false",
  };
  return { env, integrity: hashes, close: () => server.close().closeAllConnections() };
}
