// The playground among other servers: endpoints that fail, and a static host.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import { explaining } from "../../playground/endpoint-faults.ts";
import { folderOf, visit } from "./visit.ts";

const KEY = "sk-first/host-key";
const CORS = { "access-control-allow-origin": "*", "access-control-allow-headers": "*, authorization" };

async function listen(t, handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  t.after(close);
  return { url: `http://127.0.0.1:${server.address().port}`, close };
}

test("a failing endpoint is explained, by the doctor too, without the key, which goes to no other host", async (t) => {
  const server = await listen(t, ({ url, method, headers }, response) => {
    if (url.startsWith("/closed")) response.end("{}");
    else if (method === "OPTIONS") response.writeHead(204, CORS).end();
    else if (url.startsWith("/sound")) response.writeHead(400, CORS).end('{"error":"messages is required"}');
    else if (url.startsWith("/stream")) {
      const event = JSON.stringify({ error: { message: `midway ${headers.authorization}` } });
      response.writeHead(200, { ...CORS, "content-type": "text/event-stream" }).end(`data: ${event}\n\n`);
    } else if (url.startsWith("/page")) response.writeHead(200, { ...CORS, "content-type": "text/html" }).end("<p>Hi");
    else response.writeHead(401, CORS).end(JSON.stringify({ error: { message: `bad ${headers.authorization}` } }));
  });
  const { page, button, say, log } = await visit(t, { endpoints: [server.url] });
  const [address, key] = [page.getByLabel("Base URL"), page.getByLabel("API key")];
  const stored = () => page.evaluate(() => decodeURIComponent(JSON.stringify([localStorage, sessionStorage])));
  await page.getByLabel("Your own endpoint").check();
  await page.getByRole("textbox", { name: "Model", exact: true }).fill("main");
  await key.fill(KEY);
  await page.getByLabel("Keep the key").check();
  await address.fill(`${server.url}/stream`);
  await button("Start").click();
  await say("Hello");
  await log.getByText("midway Bearer [key]").waitFor();
  await page.locator("#model").click();
  for (const [path, cause, diagnosis] of [
    ["/sound", 'answered with "messages is required"', "answers, and has not refused the key"],
    ["/key", 'answered with "bad Bearer [key]". Check the API key.', "refuses the API key (401)"],
    ["/page", "answered with a web page", "answered 200 with a web page"],
    ["/closed", "does not allow requests from this page (CORS)", "does not allow requests from this page (CORS)"],
    ["/dead", "cannot be reached", "cannot be reached"],
  ]) {
    if (path === "/dead") server.close();
    await address.fill(server.url + path);
    await button("Start").click();
    await say("Hello");
    await log.getByText(`${server.url}${path}/chat/completions ${cause}`).waitFor();
    await button("Stop").waitFor({ state: "hidden" });
    await say("/chalin doctor");
    await log.getByText(`endpoint/main: ${server.url}${path}/chat/completions ${diagnosis}`).waitFor();
    await page.locator("#model").click();
  }
  assert.doesNotMatch(await log.innerText(), /host-key|[{}]/);
  assert.equal(await log.getByText("Doctor: 1 problem").count(), 4);
  assert.ok((await stored()).includes(KEY));

  await address.fill(server.url.replace("127.0.0.1", "localhost"));
  assert.equal(await key.inputValue(), "");
  await key.fill(KEY);
  await page.getByLabel("Demo with a scripted model").check();
  await button("Start").click();
  assert.ok(!(await stored()).includes(KEY));
});

test("an endpoint that hangs is given up", async (t) => {
  const { url } = await listen(t, (request, response) => request.url === "/stalls" && response.write("data"));
  const begun = await fetch(`${url}/stalls`);
  const send = async (_url, { signal }) => new Response(begun.body.pipeThrough(new TransformStream(), { signal }));
  await assert.rejects((await explaining(send, KEY, 50)(`${url}/stalls`)).text(), /stalls sent nothing/);
  const { error } = await (await explaining(fetch, KEY, 50)(`${url}/v1?key=${KEY}`)).json();
  assert.equal(error.message, `${url}/v1 sent nothing for 0.05 seconds. Check that the server is not stuck.`);
});

test("a conversation that has outgrown the server's window is told how to go on", async () => {
  // As llama.cpp words it.
  const message = "request (13968 tokens) exceeds the available context size (8192 tokens), try increasing it";
  const send = async () => Response.json({ error: { message } }, { status: 400 });
  const { error } = await (await explaining(send, KEY)("http://127.0.0.1:1/v1")).json();
  assert.match(error.message, /\(8192 tokens\).*Start a new conversation/);
});

test("the built files work from a folder of a plain host", async (t) => {
  const root = folderOf(t, "www", { "other.txt": "" });
  execFileSync(process.execPath, [
    join(import.meta.dirname, "../../scripts/playground/start.ts"),
    "--out",
    join(root, "a"),
  ]);
  const types = { html: "text/html", js: "text/javascript", css: "text/css" };
  const host = await listen(t, async ({ url }, response) => {
    const content = await readFile(join(root, url)).catch(() => undefined);
    const type = types[url.split(".").at(-1)] ?? "application/octet-stream";
    response.writeHead(content ? 200 : 404, { "content-type": type }).end(content);
  });
  const { page, button } = await visit(t, { url: `${host.url}/a/index.html` });
  await button("Start").click();
  await button("Agents").click();
  await page.getByRole("option", { name: /scout/ }).waitFor();
  assert.match(await page.locator("meta[http-equiv]").getAttribute("content"), /default-src 'none'/);
});
