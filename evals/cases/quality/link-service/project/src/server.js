import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { isAdmin, withinLimit } from "./access.js";
import { codeFor } from "./codes.js";
import { links, record } from "./store.js";

const LIFETIME = 30 * 24 * 60 * 60 * 1000;

async function answer(request) {
  if (request.method === "POST" && request.url === "/links") {
    if (!withinLimit(request)) return { status: 429 };
    const url = URL.parse(await text(request))?.href;
    if (!url) return { status: 400 };
    const code = codeFor(url);
    record({ code, url, at: Date.now() });
    return { status: 201, body: code };
  }
  const [, code, view] = request.url.split("/");
  const link = links.get(code);
  if (!link) return { status: 404 };
  if (request.method === "DELETE") {
    if (!isAdmin(request)) return { status: 403 };
    record({ code, deleted: true });
    return { status: 204 };
  }
  if (view === "stats") return { status: 200, body: String(link.hits) };
  if (Date.now() - link.at > LIFETIME) return { status: 410 };
  link.hits += 1;
  return { status: 302, headers: { location: link.url } };
}

createServer(async (request, response) => {
  const { status, headers, body } = await answer(request);
  response.writeHead(status, headers).end(body);
}).listen(process.env.PORT ?? 8080);
