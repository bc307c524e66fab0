import { mkdir, readFile, writeFile } from "node:fs/promises";

export async function read(table) {
  return JSON.parse(await readFile(`data/${table}.json`, "utf8").catch(() => "[]"));
}

export async function write(table, rows) {
  await mkdir("data", { recursive: true });
  await writeFile(`data/${table}.json`, JSON.stringify(rows));
}
