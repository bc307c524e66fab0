// A primary agent in real Pi that makes the calls which a test gives it with each prompt.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { APPROVED, scene } from "./scene.ts";

const NAVIGATOR = join(import.meta.dirname, "../fixtures/navigator.mjs");
export const edit = (path, oldText, newText) => ["edit", { path, edits: [{ oldText, newText }] }];
export const write = (path, content) => ["write", { path, content }];
export const bash = (command) => ["bash", { command }];

export async function prompted(t, files, { inGit = true, steps = {} } = {}) {
  let turns = [];
  let name = "";
  const world = await scene(t, steps, () => (turns.length > 0 ? { calls: turns.shift() } : { text: `Done: ${name}` }));
  const { sandbox } = world;
  sandbox.write(files);
  if (inGit) sandbox.commitAll();
  /** Each turn is one call, or a list of calls that are made in one reply. */
  const script = (text, ...all) => {
    name = text;
    turns = all.map((turn) => (typeof turn[0] === "string" ? [turn] : turn));
  };
  function start({ args = [], ...options } = {}) {
    const asked = [];
    const user = { answer: (_title, _choices) => undefined };
    const answer = (title, choices) => {
      asked.push(title);
      return user.answer(title, choices);
    };
    const pi = world.pi({ args: [...APPROVED, ...args, "--extension", NAVIGATOR], answer, ...options });
    const textOf = (record) => {
      if (record.method === "notify") return record.message;
      return record.type === "message_end" && record.message.role === "custom" ? record.message.content : [];
    };
    return Object.assign(pi, {
      asked,
      user,
      /** Gives the text of each result. */
      async ask(text, ...all) {
        script(text, ...all);
        const ends = (await pi.prompt(text)).filter((it) => it.type === "tool_execution_end" && !it.parentToolCallId);
        return ends.map((it) => it.result.content[0].text);
      },
      /** Gives all that the user is shown. */
      type: async (command) => (await pi.prompt(command)).flatMap(textOf).join("\n"),
    });
  }
  const path = (file) => join(sandbox.project, file);
  const read = (file) => (existsSync(path(file)) ? readFileSync(path(file), "utf8") : undefined);
  return { ...world, start, script, path, read, lastRequest: () => JSON.stringify(world.requests().at(-1).messages) };
}
