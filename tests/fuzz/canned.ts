// Sound answers from every port that needs no memory, for the fuzzer to damage.
import { pick, type Random } from "./mutate.ts";

export const PROJECT = "/work/app";
export const HOME = "/home/user";

const event = (data: object) => `event: message\ndata: ${JSON.stringify(data)}\n\n`;
const found =
  "Title: One\nURL: https://a.example/1\nText: First.\n---\nTitle: Two\nURL: https://a.example/2\nHighlights: Next.";

/** What models, programs and servers say. */
export const SAYINGS = {
  command: "cd src && FOO=1 grep -rn 'a b' \"$PWD\"/*.{ts,js} 2>/dev/null | sed -n '1,5p'; echo $(ls) > out.txt",
  answer: `## Findings
\`a.txt:1-2\` and src/gone.rs:40 differ, see [a](a.txt#L2).
\`\`\`sh
# Handoff
\`\`\`
## Handoff
Use **the queue**.
## Memory Candidates
- tooling: The tests run with make check. Evidence: a.txt
1. decision: Port 3000 is used (confidence 0.9).
Step: done
VERDICT: agree
Confidence: 80%`,
  page: `<!doctype html><meta charset="utf-8"><title>A &amp; b</title><base href="/docs/"><meta http-equiv=refresh content="0; url='/n'">
<header><h1>Top</h1></header><nav>Menu</nav><aside class="note">Mind</aside><script>a<b</script><!-- c -->
<main><article><p>One <b>two <i>three</i></b> <a href="../x?y#z">link <code>a\`b</code></a> x<sup>n+1</sup><sub>2</sub> &#x1F600;&#151;
<ol start="9"><li>a<ul><li><input type=checkbox checked> b</ul><li><blockquote><h2>c</h2></blockquote></ol><br>
<pre class="language-js"><code>let a;</code><code class="lang-ts">let b;</code></pre><img alt="pic" src="p.png">
<table><tr><th colspan="2">h<tr><td rowspan="2"><sup>a</sup><td><pre>p</pre><tr><td>c|d</table>
<math><mi>x</mi><annotation encoding="application/x-tex">x</annotation></math><svg><title>t</title></svg></article></main>`,
  events: `: ping\n\n${event({ method: "note" })}${event({ result: { content: [{ type: "text", text: found }] } })}`,
  program: [
    { type: "item.completed", item: { type: "agent_message", text: "Do it." } },
    { type: "text", part: { text: "Do it." } },
    { type: "result", result: "Do it.", is_error: false },
  ]
    .map((line) => JSON.stringify(line))
    .join("\n"),
  variables: '{"PI_CHALIN_MEMORY_PROVIDER":"pi-chalin"}',
  /** The ports that the host lacks. */
  lacks: "",
};
export type Sayings = typeof SAYINGS;

const usage = { input: 100, output: 10, cacheRead: 5, cacheWrite: 5, totalTokens: 120, cost: { total: 0.002 } };
const text = (words: string) => [{ type: "text", text: words.toWellFormed() }];

export const CONVERSATION = [
  { role: "user", content: text("Fix a.txt. export API_KEY=sk-test-1234567890abcdef") },
  {
    role: "assistant",
    content: [
      { type: "thinking", thinking: "Hm.", thinkingSignature: "s" },
      { type: "toolCall", id: "1", name: "read", arguments: { path: "a.txt" }, argumentsJson: '{"path":"a.txt"}' },
    ],
    stopReason: "toolUse",
    usage,
  },
  { role: "toolResult", toolCallId: "1", toolName: "read", content: text("one\ntwo\n"), isError: false },
  { role: "assistant", content: text("Done."), stopReason: "stop", usage },
];

function model(id: string, contextWindow: number) {
  const prices = [{ aboveTokens: 0, input: 3, output: 15, cacheWrite: 4 }];
  const thinking = { thinkingLevels: ["off", "high"], leastThinkingTokens: 1024 };
  return { provider: "p", id, name: id, contextWindow, maxTokens: 4096, inputPrice: 3, prices, ...thinking };
}

/** Enough of git for a route to get through worktrees, a conflict and an undo. */
function git() {
  const id = (number: number) => String(number).padStart(40, "0");
  let [trees, merges, isApplying] = [0, 0, false];
  return (args: string[]): { exitCode: number; stdout: string } => {
    const has = (...words: string[]) => words.every((word) => args.includes(word));
    const changed = `:100644 100644 ${id(1)} ${id(2)} M\0a.txt\0`;
    const said = (stdout: string, exitCode = 0) => ({ exitCode, stdout });
    isApplying ||= has("read-tree", "-m");
    if (has("version")) return said("git version 2.47.0\n");
    if (has("--git-common-dir")) return said(".git\nsha1\n");
    if (has("ls-files", "--stage")) return said(`100644 ${id(++trees)} 0\ta.txt\0`);
    if (has("ls-files", "--ignored")) return said("node_modules/\0");
    if (has("write-tree") || has("commit-tree") || has("rev-parse")) return said(`${id(++trees)}\n`);
    if (has("merge-tree")) return ++merges === 2 ? said(`${id(++trees)}\0a.txt\0`, 1) : said(`${id(++trees)}\0`);
    if (has("--numstat")) return said("1\t1\ta.txt\0");
    if (has("diff-tree", "-p")) return said("--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-one\n+1\n");
    if (has("status")) return said("# branch.head main\0# branch.ab +1 -2\0? b.txt\0");
    if (!has("diff-tree", "--no-renames")) return said("");
    const raw = isApplying ? "" : changed;
    isApplying = false;
    return said(raw);
  };
}

export function cannedPorts(sayings: Sayings, choose: Random): Record<string, (input: never) => unknown> {
  const models = [model("main", 128_000), model("small", 8000)];
  const tools = ["read", "ls", "grep", "find", "bash", "edit", "write"];
  const [runGit, entries] = [git(), [] as { customType: string; data: unknown }[]];
  const observation = {
    id: 7,
    type: "decision",
    title: "Port",
    content: "The port is 3000.",
    revision_count: 1,
    created_at: "2027-01-01 10:00:00",
  };
  let dialogs = 0;
  /** A user gives up in the end. */
  const patiently = (answer: unknown, last: unknown = null) => (++dialogs % 12 === 0 ? last : answer);
  return {
    "session.variables": () => JSON.parse(sayings.variables),
    "session.facts": () => ({
      cwd: PROJECT,
      home: HOME,
      agentDir: `${HOME}/.pi/agent`,
      tempDir: "/tmp",
      process: { machine: "here", pid: 1 },
      hasUi: true,
      panels: sayings.lacks.includes("panels") ? undefined : "drawn",
      lacksProcesses: sayings.lacks.includes("processes"),
      flags: {},
    }),
    "session.trust": () => ({ cwdTrusted: true, cwdNeededDecision: true, flag: true, saved: true }),
    "session.conversation": () => ({
      userMessage: "Help.",
      contextFiles: [{ path: "AGENTS.md", content: "Use tabs." }],
    }),
    "session.messages": () => [...CONVERSATION, { role: "bashExecution", command: "ls", output: "a", exitCode: 1 }],
    "session.messageDetails": () => [{ ids: ["a"] }],
    "session.inventory": () => [{ name: "other", isCommand: false, package: null, path: "/other.ts" }],
    "session.addEntry": (entry) => void entries.push(entry),
    "session.entries": ({ customType }) => entries.filter((it) => it.customType === customType).map((it) => it.data),
    "session.prompts": () => [{ id: "p1", at: 1, text: "Hello", isEntry: false, isOnBranch: true }],
    "primary.runCall": () => "ended",
    "primary.isBusy": () => false,
    "primary.renderPrompt": () => "The base.",
    "primary.configure": () => {
      const thinking = { thinking: "high", branchThinking: "off", branchModel: null };
      return { model: "p/main", activeTools: tools, allTools: tools, extensionTools: [], ...thinking };
    },
    "models.list": () => ({ available: models, current: models[0], thinking: "high" }),
    "models.listKnown": () => ["p/main"],
    "models.complete": ({ messages, tools: offered }: Record<string, unknown[]>) => {
      const calls = [
        { type: "toolCall", id: "1", name: "bash", arguments: { command: sayings.command.toWellFormed(), timeout: 5 } },
        { type: "toolCall", id: "2", name: "read", arguments: { path: "a.txt", offset: 1, limit: 2 } },
        { type: "toolCall", id: "3", name: "write", arguments: { path: "a.txt", content: "1\n" } },
        { type: "toolCall", id: "4", name: "chalin_project_discovery", arguments: { maxDepth: 3, maxEntries: 50 } },
        { type: "toolCall", id: "5", name: "chalin_project_snapshot", arguments: {} },
      ];
      const content = offered.length > 0 && messages.length === 1 ? calls : text(sayings.answer);
      const message = { role: "assistant", content, stopReason: "stop", usage };
      return { message, status: 200, retryAfter: "1", transient: false, overflow: false };
    },
    "tools.offer": (offer: { tools: { spec: { name: string } }[] }) => offer.tools.map((tool) => tool.spec.name),
    "tools.list": () => ({
      available: tools.map((name) => ({ name, description: name, parameters: {} })),
      inactive: [],
    }),
    "tools.run": () => ({ content: text("a.txt:1: one"), isError: false, exitCode: 0 }),
    "process.run": ({ program, args }) => {
      if (sayings.lacks.includes("processes")) return new Error("unsupported");
      return program === "git" ? runGit(args) : { exitCode: 0, stdout: sayings.program.toWellFormed() };
    },
    "http.json": ({ url, method }: Record<string, string>) => {
      const isList = method === "GET" && /search|recent/.test(url);
      const others = { status: "ok", service: "engram", project: "app", data: [{ index: 0, embedding: [0.6, 0.8] }] };
      return { status: 200, body: JSON.stringify(isList ? [observation] : { ...observation, ...others }) };
    },
    "web.lookUp": () => ["8.8.8.8"],
    "web.request": ({ body }) => ({
      status: 200,
      headers: { "content-type": body ? "text/event-stream" : "text/html", "retry-after": "1", location: "/b" },
      body: Buffer.from(body ? sayings.events : sayings.page).toString("base64"),
    }),
    "ui.ask": () => patiently(0),
    "ui.pick": ({ choices }: Record<string, unknown[]>) => patiently(choose(choices.length || 1)),
    "ui.input": () => patiently("2"),
    "ui.edit": (editor: { text: string }) => patiently(editor.text),
    "ui.form": () => true,
    "ui.formReplies": () => [{ chosen: 0 }],
    "ui.panel": ({ panel }: { panel: { body: { rows?: { id: string }[] }; keys: { letter: string }[] } }) => {
      const [row, letter] = [pick(choose, panel.body.rows ?? [])?.id ?? "", pick(choose, panel.keys)?.letter ?? "x"];
      const [open, key] = [
        { type: "open", row },
        { type: "key", letter, rows: [row] },
      ];
      const gestures = [open, open, key, key, { type: "focus", row }, { type: "tab", index: 1 }, { type: "back" }];
      return patiently(pick(choose, gestures), { type: "close" });
    },
  };
}
