import { appendFileSync, existsSync, readFileSync } from "node:fs";

const FILE = process.env.LINKS_FILE ?? "links.jsonl";

export const links = new Map();

function apply({ code, url, at, deleted }) {
  if (deleted) links.delete(code);
  else links.set(code, { url, at, hits: 0 });
}

export function record(event) {
  appendFileSync(FILE, `${JSON.stringify(event)}\n`);
  apply(event);
}

if (existsSync(FILE)) {
  for (const line of readFileSync(FILE, "utf8").split("\n").filter(Boolean)) apply(JSON.parse(line));
}
