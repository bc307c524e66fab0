import { createHash } from "node:crypto";
import { read } from "./store.js";

const sessions = new Map();

export async function login({ email, password }) {
  const hash = createHash("md5").update(password).digest("hex");
  const user = (await read("users")).find((user) => user.email === email && user.hash === hash);
  if (!user) throw new Error("Wrong login");
  const token = Math.random().toString(36).slice(2);
  sessions.set(token, user);
  return { token };
}

export function userFor(token) {
  if (!sessions.has(token)) throw new Error("Not signed in");
  return sessions.get(token);
}
