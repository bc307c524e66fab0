// The ports that tell the core about the page and the agent's conversation.
import type { Agent } from "@earendil-works/pi-agent-core";
import { latestPictures, sessionMessages } from "../core/messages.ts";
import type { ContextFile, Facts } from "../core/protocol.ts";
import type { PortGroup } from "../core/types.ts";
import { conversation, entriesIn, notesIn, userText } from "./agent-messages.ts";
import type { Ui } from "./ui.ts";
import { HOME, PROJECT } from "./workspace/paths.ts";
import { utf16Of } from "./workspace/storage.ts";
import type { Workspace } from "./workspace/workspace.ts";

/** The names of a context file. Like Pi, Chalin reads the first that exists. */
const CONTEXT_FILES = ["AGENTS.md", "CLAUDE.md"];
const NOT_KEPT = "This browser gives the page no storage (OPFS), so the workspace and memory are lost when it closes.";

export function sessionPorts(
  { state }: Agent,
  workspace: Workspace,
  ui: Ui,
): Omit<PortGroup<"session">, "session.post" | "session.addEntry" | "session.prompts" | "session.goBack"> {
  const process = { machine: "browser", pid: 1 + Math.floor(Math.random() * 2 ** 30) };
  const hasUi = ui["ui.ask"] !== undefined;
  const facts: Facts = {
    cwd: PROJECT,
    home: HOME,
    agentDir: `${HOME}/.pi/agent`,
    tempDir: `${HOME}/.cache/tmp`,
    process,
    hasUi,
    panels: ui["ui.panel"] ? "drawn" : hasUi ? "dialogs" : undefined,
    flags: {},
    lacksProcesses: true,
    lacksNetwork: true,
    limits: workspace.isPersistent ? [] : [NOT_KEPT],
  };
  return {
    "session.facts": () => facts,
    "session.variables": () => ({}),
    "session.allVariables": () => ({}),
    "session.inventory": () => [],
    // Nobody has vouched for a folder that was loaded into a page, so the core's own gate decides.
    "session.trust": () => ({ cwdTrusted: true, cwdNeededDecision: false, flag: null, saved: null }),
    "session.conversation": async () => ({
      userMessage: userText(state.messages.findLast((message) => message.role === "user")),
      contextFiles: await contextFiles(workspace),
    }),
    "session.messages": (wanted) => sessionMessages(conversation(state.messages), wanted),
    "session.pictures": (wanted) => latestPictures(conversation(state.messages), wanted),
    "session.messageDetails": ({ customType }) =>
      notesIn(state.messages).flatMap((note) => (note.customType === customType ? [note.details] : [])),
    "session.entries"({ customType, sinceLastReply }) {
      const start = sinceLastReply ? state.messages.findLastIndex((message) => message.role === "assistant") + 1 : 0;
      return entriesIn(state.messages.slice(start)).flatMap((it) => (it.customType === customType ? [it.data] : []));
    },
  };
}

function contextFiles(workspace: Workspace): Promise<ContextFile[]> {
  return workspace.reading(async (storage) => {
    for (const path of CONTEXT_FILES.map((name) => `${PROJECT}/${name}`)) {
      const bytes = await storage.read(path);
      if (bytes) return [{ path, content: new TextDecoder(utf16Of(bytes)).decode(bytes) }];
    }
    return [];
  });
}
