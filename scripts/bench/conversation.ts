// A long conversation of tool calls, whose results are pieces of Chalin's own source.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "../harness/sandbox.ts";

const folder = join(CHECKOUT, "src");
const source = readdirSync(folder, { recursive: true, encoding: "utf8" })
  .filter((name) => name.endsWith(".rs"))
  .map((name) => readFileSync(join(folder, name), "utf8"))
  .join("\n");

/** `megabytes` is the size of its JSON. */
export function conversation(megabytes: number, resultBytes: number): { role: string }[] {
  const messages: { role: string }[] = [];
  const text = source.repeat(Math.ceil(resultBytes / source.length) + 1);
  for (let [turn, bytes] = [0, 0]; bytes < megabytes * 1e6; turn++) {
    const [id, from] = [`call_${turn}`, (turn * resultBytes) % source.length];
    const call = { type: "toolCall", id, name: "read", arguments: { path: `src/file-${turn}.rs` } };
    const added = [
      ...(turn % 10 === 0 ? [{ role: "user", content: [{ type: "text", text: `Go on with part ${turn}.` }] }] : []),
      { role: "assistant", content: [{ type: "text", text: "I will read the next file." }, call] },
      { role: "toolResult", toolCallId: id, content: [{ type: "text", text: text.slice(from, from + resultBytes) }] },
    ];
    bytes += JSON.stringify(added).length;
    messages.push(...added);
  }
  return messages;
}
