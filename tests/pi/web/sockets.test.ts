// The web layer on real sockets. Every server is one that the test starts on the loopback address.
import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync, renameSync, rmSync, statSync } from "node:fs";
import { createServer, request } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { promisify } from "node:util";
import { brotliCompressSync, gzipSync } from "node:zlib";
import { requestJson } from "../../../js/pi/json-request.ts";
import { webPorts } from "../../../js/pi/web.ts";
import { route, scene, step, until } from "../harness/scene.ts";

const BOMB = gzipSync(Buffer.alloc(50 << 20, "a"));
const send = (type, body, encoding?) => (_request, response) =>
  response.writeHead(200, { "content-type": type, ...(encoding && { "content-encoding": encoding }) }).end(body);
const redirect = (location) => (_request, response) => response.writeHead(302, { location }).end();

const SITE = {
  "/guide": send("text/html", brotliCompressSync("<nav>Home</nav><h1>Guide</h1><a href=next>On</a>"), "br"),
  "/japanese": send("text/html", Buffer.from("<meta charset=shift_jis>\x94\x46\x8f\xd8", "latin1")),
  "/bomb": send("text/plain", BOMB, "gzip"),
  "/broken": send("text/plain", gzipSync("Some text").subarray(0, 15), "gzip"),
  "/paper": send("application/pdf", BOMB, "gzip"),
  "/moved": redirect("guide"),
  "/host": (request, response) => response.end(`${request.headers.host} ${request.socket.servername ?? "plain"}`),
  "/slow": (_request, response) => {
    const timer = setInterval(() => response.write("drip "), 20);
    response.on("close", () => clearInterval(timer));
  },
};

async function listen(t, server) {
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("close", () => sockets.delete(socket))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    for (const socket of sockets) socket.destroy();
    server.close();
  });
  const { port } = server.address();
  return { port, sockets, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}

async function serve(t, pages, certificate?) {
  const seen = [];
  const answer = (request, response) => {
    seen.push(request);
    pages[request.url.split("?")[0]](request, response);
  };
  return { seen, ...(await listen(t, certificate ? createSecureServer(certificate, answer) : createServer(answer))) };
}

/** Wants a password, and takes every name for the loopback address. */
async function startProxy(t) {
  const seen = [];
  const isKnown = ({ headers }) => headers["proxy-authorization"] === `Basic ${btoa("me:p@ss")}`;
  const server = createServer((incoming, response) => {
    seen.push(incoming.url);
    if (!isKnown(incoming)) return response.writeHead(407).end();
    const { port, pathname: path } = new URL(incoming.url);
    request({ host: "127.0.0.1", port, path, headers: { host: incoming.headers.host } }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    ).end();
  });
  server.on("connect", (incoming, socket) => {
    seen.push(incoming.url);
    socket.on("error", () => {});
    if (!isKnown(incoming)) return socket.end("HTTP/1.1 407 No\r\n\r\n");
    const onward = connect(Number(incoming.url.split(":")[1]), "127.0.0.1").on("error", () => socket.destroy());
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(onward).pipe(socket);
  });
  const { host } = await listen(t, server);
  return { seen, host, url: `http://me:p%40ss@${host}` };
}

function certificateFor(t, name) {
  const folder = mkdtempSync(join(tmpdir(), "chalin-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const [key, file] = [join(folder, "key.pem"), join(folder, "certificate.pem")];
  const options = `req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=${name} -addext subjectAltName=DNS:${name}`;
  execFileSync("openssl", [...options.split(" "), "-keyout", key, "-out", file], { stdio: "ignore" });
  return { file, key: readFileSync(key), cert: readFileSync(file) };
}

/** A prompt that is JSON makes the primary agent call the web tool with it, or route if it has steps. */
async function webScene(t, web, env = {}, steps = {}) {
  const world = await scene(t, steps, ({ turn, last }) => {
    const call = turn === 0 && last.startsWith("{") && JSON.parse(last);
    return call ? { calls: [[call.steps ? "chalin_route" : "chalin_web_search", call]] } : { text: "Noted." };
  });
  world.sandbox.write({ "../home/.pi/chalin/config.json": { web } });
  const session = world.pi({ env: { PI_OFFLINE: "0", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0", ...env } });
  const ask = async (call) => {
    const records = await session.prompt(JSON.stringify(call));
    return records.find((record) => record.type === "tool_execution_end").result.content[0].text;
  };
  const outcomes = () =>
    readFileSync(world.sandbox.privateFile("web/audit-000001.jsonl"), "utf8")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line).outcome);
  return { ...world, session, ask, outcomes };
}

for (const runtime of [process.execPath, "bun"]) {
  test(`under ${runtime === "bun" ? "Bun" : "Node"} the port connects only as it is told`, async (t) => {
    const certificate = certificateFor(t, "site.test");
    const [plain, secure, proxy] = await Promise.all([serve(t, SITE), serve(t, SITE, certificate), startProxy(t)]);
    const [http, https] = [`http://site.test:${plain.port}`, `https://site.test:${secure.port}`];
    const addresses = ["127.0.0.1"];
    const cases = [
      [{ url: `${http}/host`, addresses }, `site.test:${plain.port} plain`],
      [{ url: `${https}/host`, addresses }, `site.test:${secure.port} site.test`],
      [{ url: `https://other.test:${secure.port}/host`, addresses }, "failed: ERR_TLS_CERT_ALTNAME_INVALID"],
      [{ url: `${plain.url}/host` }, "failed: it has no address"],
      [{ url: `${http}/host`, proxyVariable: "GOOD" }, `site.test:${plain.port} plain`],
      [{ url: `${https}/host`, proxyVariable: "GOOD" }, `site.test:${secure.port} site.test`],
      [{ url: `${https}/host`, proxyVariable: "NAMELESS" }, /^failed: .*407/],
      [{ url: `${https}/host`, proxyVariable: "SOCKS" }, "failed: it is not an http or https URL"],
      [{ url: `${http}/bomb`, addresses }, "too large"],
      [{ url: `${http}/broken`, addresses }, "failed: Z_BUF_ERROR"],
      [{ url: `${http}/slow`, addresses, stopAfterMs: 500 }, /^failed/],
    ];
    const env = {
      PATH: process.env.PATH,
      NODE_EXTRA_CA_CERTS: certificate.file,
      GOOD: proxy.url,
      NAMELESS: proxy.host,
      SOCKS: `socks5://${proxy.host}`,
    };
    const args = [join(import.meta.dirname, "../fixtures/web-client.ts"), JSON.stringify(cases.map(([it]) => it))];
    const results = JSON.parse((await promisify(execFile)(runtime, args, { env })).stdout);
    const fitted = cases.map(([, expected], at) => (expected.test?.(results[at]) ? results[at] : expected));
    assert.deepEqual(results, fitted);
    assert.deepEqual(proxy.seen, [`${http}/host`, `site.test:${secure.port}`, `site.test:${secure.port}`]);
    assert.ok(secure.seen.every(({ headers }) => !headers["proxy-authorization"]));
  });
}

test("pages are read within the limits, and only from hosts that are allowed", async (t) => {
  const other = await serve(t, SITE);
  const site = await serve(t, { ...SITE, "/away": redirect(`${other.url}/guide`) });
  const { ask, outcomes, sandbox } = await webScene(t, { allowHosts: [site.host], exaUrl: site.url, timeoutMs: 4000 });
  sandbox.commitAll();
  const read = (path) => ask({ url: site.url + path });

  assert.ok((await read("/moved")).includes(`Source: ${site.url}/guide\n\n# Guide\n\n[On](${site.url}/next)\n</web-`));
  assert.match(await read("/moved"), /from the cache/);
  assert.match(await read("/japanese"), /\n認証\n/);
  assert.match(await read("/bomb"), /failed: it is larger than 5 MB/);
  assert.match(await read("/paper"), /was refused: it is application\/pdf/);
  assert.match(await read("/away"), /was refused: 127.0.0.1 is at a loopback address/);
  assert.match(await read("/slow"), /failed: it took longer than 4s/);
  await until(t, () => site.sockets.size === 0);
  assert.equal(other.seen.length, 0);
  assert.deepEqual(outcomes(), ["fetched", "cached", "fetched", "failed", "refused", "refused", "failed"]);
  assert.equal(sandbox.git("status", "--porcelain"), "");
  assert.equal(statSync(join(sandbox.privateFile("cache"), "../..")).mode & 0o077, 0);

  renameSync(sandbox.privateFile("cache"), `${sandbox.project}/.pi-chalin/cache`);
  sandbox.git("add", "--force", ".pi-chalin/cache");
  assert.match(await read("/japanese"), /fetched just now\)\.\nIt was not cached.*git tracks it/);
});

test("Escape ends a request, and the log has it", async (t) => {
  const site = await serve(t, SITE);
  const { ask, outcomes, session } = await webScene(t, { allowHosts: [site.host], exaUrl: site.url });
  const asking = ask({ url: `${site.url}/slow` });
  await until(t, () => site.seen.length === 1);
  await session.send({ type: "abort" });
  await asking;
  await until(t, () => site.sockets.size === 0);
  assert.deepEqual(outcomes(), ["cancelled"]);
});

test("a researcher searches Exa with the key, and reads a page through the proxy", async (t) => {
  const [site, proxy, key] = [await serve(t, SITE), await startProxy(t), "0f8c-exa-key-51d2"];
  const page = `http://localhost:${site.port}/guide`;
  const exa = await serve(t, {
    "/mcp": async (request, response) => {
      const { id, params } = JSON.parse(await text(request));
      if (!/application\/json.*text\/event-stream/.test(request.headers.accept)) return response.writeHead(406).end();
      const content = [{ type: "text", text: `Title: Guide\nURL: ${page}\nHighlights:\nOn ${params.arguments.query}` }];
      response.writeHead(200, { "content-type": "text/event-stream" }).write("event: message\n");
      response.end(`data: ${JSON.stringify({ jsonrpc: "2.0", id, result: { content } })}\n\n`);
    },
  });
  const calls = [{ query: "größe" }, { url: page }].map((call) => ({ calls: [["chalin_web_search", call]] }));
  const { ask, requests, sandbox } = await webScene(
    t,
    { allowHosts: ["localhost"], exaUrl: `${exa.url}/mcp` },
    { EXA_API_KEY: key, HTTP_PROXY: proxy.url, NO_PROXY: "127.0.0.1" },
    { look: calls },
  );
  await ask(route("single", step("researcher", "look")));

  assert.match(requests("look")[1].last, /found 1 source[\s\S]*<web-text [\s\S]*On größe/);
  assert.match(requests("look")[2].last, /# Guide/);
  assert.deepEqual([exa.seen[0].headers["x-api-key"], site.seen[0].headers["x-api-key"]], [key, undefined]);
  assert.deepEqual(proxy.seen, [page]);
  const files = readdirSync(sandbox.root, { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
  const stored = files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join();
  assert.ok(!stored.includes(key) && !stored.includes("p%40ss"));
});

test("a Location in raw UTF-8 is encoded once, and a second one is ignored", async (t) => {
  const head = "HTTP/1.1 302 Found\r\nLocation: /café\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n";
  const raw = (request) => request.socket.end(head);
  const { url } = await serve(t, { "/": raw });
  const input = {
    url,
    body: null,
    headers: {},
    secretHeaders: {},
    addresses: ["127.0.0.1"],
    proxyVariable: null,
    maxBytes: 1,
  };
  const { headers } = await webPorts["web.request"](input, { signal: t.signal });
  assert.equal(headers.location, "/caf%C3%A9");
});

test("requests to a local service do not queue behind each other", { timeout: 10_000 }, async (t) => {
  const waiting = [];
  const together = (_request, response) => {
    if (waiting.push(response) === 30) for (const it of waiting) it.end("{}");
  };
  const { url } = await serve(t, { "/": together });
  const input = { method: "GET", url, body: null, bearerVariable: "NO_TOKEN", isLocal: true };
  await Promise.all(Array.from({ length: 30 }, () => requestJson(input, { signal: t.signal })));
});
