import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { login, userFor } from "./auth.js";
import { book, cancel, list } from "./bookings.js";

async function answer(request) {
  if (request.url === "/login") return login(await json(request));
  const user = userFor(request.headers.authorization);
  if (request.method === "POST") return book(user, await json(request));
  if (request.method === "DELETE") return cancel(request.url.split("/")[2]);
  return list(user);
}

createServer(async (request, response) => {
  try {
    response.end(JSON.stringify(await answer(request)));
  } catch (error) {
    response.writeHead(400).end(error.stack);
  }
}).listen(3000, "127.0.0.1");
