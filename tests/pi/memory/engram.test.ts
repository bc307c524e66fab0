// Engram over real sockets and a real program. The simulations cover its API in depth.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { scene, until, untilDead } from "../harness/scene.ts";

const PROGRAM = fileURLToPath(new URL("../fixtures/engram.mjs", import.meta.url));
const TOKENS = { ENGRAM_HTTP_TOKEN: "opensesame", ENGRAM_CLOUD_TOKEN: "abracadabra" };

async function listening(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, port: server.address().port };
}

test("Pi starts Engram, saves, recalls and deletes there, syncs, and shows no token", async (t) => {
  const { sandbox, pi, requests, read } = await scene(t);
  const { server, port } = await listening();
  await once(server.close(), "close");
  const env = { ...TOKENS, PI_CHALIN_MEMORY_PROVIDER: "engram", ENGRAM_PORT: `${port}`, ENGRAM_BIN: PROGRAM };
  const session = pi({ env });
  await until(t, () => session.prompt("/chalin status").then(() => /project project/.test(session.notices().at(-1))));
  const pid = Number(read("engram.pid"));
  t.after(() => process.kill(pid) && untilDead(t, pid).catch(() => {}));

  await session.prompt("/chalin memory add auth uses JWT");
  await session.prompt("How does auth work?");
  assert.match(requests().at(-1).last, /\[engram-1, discovery\] auth uses JWT/);
  await until(t, () => session.prompt("/chalin status").then(() => /export failed/.test(session.notices().at(-1))));
  assert.match(session.notices().at(-1), /cloud export failed: exit 1: rejected \[redacted\]/);
  await session.prompt("/chalin memory delete engram-1 --yes");
  assert.match(session.notices().at(-1), /^Deleted 1 record/);

  await session.close();
  const files = readdirSync(sandbox.root, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
  const everything =
    files.map((it) => readFileSync(join(it.parentPath, it.name), "utf8")).join() + JSON.stringify(session.records);
  assert.doesNotMatch(everything, /opensesame|abracadabra/);
});

test("a server that never answers is asked once, and no proxy hears of it", async (t) => {
  const [asked, proxied] = [[], []];
  const hung = await listening((request) => asked.push(request.url));
  const proxy = await listening((request, response) => proxied.push(request.url) && response.writeHead(502).end());
  proxy.server.on("connect", (request, socket) => proxied.push(request.url) && socket.destroy());
  t.after(() => [hung, proxy].map(({ server }) => server.close().closeAllConnections()));
  const { pi } = await scene(t);
  const env = { PI_CHALIN_MEMORY_PROVIDER: "auto", ENGRAM_URL: `http://127.0.0.1:${hung.port}` };
  const session = pi({ env });
  await session.prompt("How does auth work?");
  await session.prompt("How do builds work?");
  assert.deepEqual(asked, ["/health"]);

  await pi({ env: { ...env, HTTP_PROXY: `http://127.0.0.1:${proxy.port}` } }).prompt("/chalin status");
  assert.deepEqual([asked.length, proxied], [2, []]);
});
