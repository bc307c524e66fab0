// A host for Chalin without Pi: a project in memory and a scripted model. Run it with `node` or `bun`.
import { createChalin, PortError } from "pi-chalin-wasm/core";

const files = new Map([["/project/greeting.txt", "Helo\n"]]);
const namesIn = (/** @type {string} */ folder) => {
  const start = folder.replace(/\/?$/, "/");
  const below = [...files.keys()].filter((path) => path.startsWith(start));
  return [...new Set(below.map((path) => path.slice(start.length).replace(/\/.*/, "")))];
};
const stat = (/** @type {string} */ path) => {
  if (!files.has(path) && namesIn(path).length === 0) return null;
  /** @type {"file" | "folder"} */
  const kind = files.has(path) ? "file" : "folder";
  return { name: path.replace(/.*\//, ""), kind, isLink: false, size: files.get(path)?.length ?? 0, changedAt: 0 };
};

const model = {
  provider: "demo",
  id: "scripted",
  name: "Scripted",
  contextWindow: 32000,
  maxTokens: 4000,
  thinkingLevels: [],
  leastThinkingTokens: 0,
  inputPrice: 0,
  prices: [],
};
const replies = [
  { type: "toolCall", id: "1", name: "write", arguments: { path: "greeting.txt", content: "Hello\n" } },
  { type: "text", text: "## Handoff\nFixed the spelling." },
  { type: "text", text: "## Handoff\nIt reads well." },
];
const text = { type: "string" };
const write = { type: "object", properties: { path: text, content: text }, required: ["path", "content"] };

const chalin = await createChalin({
  "session.facts": () => ({
    cwd: "/project",
    home: "/home",
    agentDir: "/home/.pi/agent",
    tempDir: "/temp",
    process: { machine: "demo", pid: 1 },
    hasUi: true,
    flags: {},
  }),
  "files.stat": ({ paths }) => paths.map(stat),
  "files.list": ({ path }) => namesIn(path).flatMap((name) => stat(`${path}/${name}`) ?? []),
  "files.resolve": ({ path }) => ({ path, exists: stat(path) !== null }),
  "files.digest": ({ paths }) => paths.map((path) => files.get(path) ?? null),
  "files.remove": ({ path }) => void files.delete(path),
  "files.read": ({ path }) => {
    const text = files.get(path);
    if (text === undefined) throw new PortError("notFound", `there is no ${path}`);
    return { text };
  },
  "files.write": ({ path, text, mode }) => {
    if (mode.startsWith("create") && files.has(path)) throw new PortError("exists", `${path} is there already`);
    files.set(path, mode === "append" ? (files.get(path) ?? "") + text : text);
  },
  "models.list": () => ({ available: [model], current: model, thinking: "off" }),
  "models.complete": () => {
    const block = replies.shift();
    const message = {
      role: "assistant",
      content: [block],
      stopReason: block?.type === "toolCall" ? "toolUse" : "stop",
    };
    return { message, status: 200, retryAfter: null, transient: false, overflow: false };
  },
  "tools.list": () => ({
    available: [{ name: "write", description: "Write a file", parameters: write }],
    inactive: [],
  }),
  "tools.run": (call) => {
    const { path, content } = /** @type {{ path: string, content: string }} */ (call.arguments);
    files.set(path, content);
    return { content: [{ type: "text", text: "Written." }], isError: false, exitCode: null };
  },
  // A real host shows the question, and waits for the user.
  "ui.ask": ({ text, choices }) => {
    console.log(text);
    return choices.findIndex((choice) => choice.startsWith("Approve"));
  },
  "ui.show": ({ text }) => console.log(text),
});

// A real host sends these to its own model, which then makes the call below.
const { tools } = await chalin.preparePrompt("You are a coding agent.", "Fix the greeting.");
console.log(`Tools: ${tools.map((tool) => tool.name).join(", ")}`);

const result = await chalin.callTool("chalin_route", {
  task: "Fix the greeting",
  topology: "chain",
  steps: [
    { agent: "worker", task: "Fix the spelling in greeting.txt" },
    { agent: "reviewer", task: "Review the change" },
  ],
});
console.log(result.text, `\ngreeting.txt: ${files.get("/project/greeting.txt")}`);
await chalin.close();
