// The ports that tell the core about Pi's session.
import { homedir, tmpdir } from "node:os";
import { isAbsolute, sep } from "node:path";
import { fileURLToPath } from "node:url";
import {
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  ProjectTrustStore,
  parseArgs,
  type SourceInfo,
  type TurnEndEvent,
} from "@earendil-works/pi-coding-agent";
import { finishedCalls, latestPictures, sessionMessages } from "../core/messages.ts";
import type { ContextFile, JsonValue, Manifest, Registration, Skill, TurnEnd } from "../core/protocol.ts";
import type { PortGroup, Ports } from "../core/types.ts";
import { promptPorts, userTextOf } from "./checkpoints.ts";
import { resolve } from "./files.ts";
import { currentSystem, machine } from "./system.ts";
import { printResult } from "./ui.ts";

/** What Pi tells only in events, kept for when the core asks. */
export interface SessionNotes {
  /** What Pi last built its system prompt from. */
  prompt: { contextFiles?: ContextFile[]; appendSystemPrompt?: string; skills?: Skill[] };
  cwdNeededDecision: boolean;
}

const readVariables: Ports["session.variables"] = ({ names, secrets }) => ({
  ...present(names, (name) => process.env[name]),
  ...present(secrets, (name) => (process.env[name]?.trim() ? "set" : undefined)),
});

/** Each of Pi's APIs has its own name for it. */
function takesToolsLater(compat: object = {}): boolean {
  const has = (flag: string) => Reflect.get(compat, flag) === true;
  const additions = ["supportsMidConvoToolAdditions", "supportsMidConvoToolChanges", "supportsAdditionalTools"];
  return has("supportsMidConvoSystemMessages") && additions.some(has);
}

export function sessionPorts(
  pi: ExtensionAPI,
  ctx: ExtensionContext,
  manifest: Manifest,
  notes: SessionNotes,
): PortGroup<"session"> {
  return {
    ...promptPorts(ctx),
    "session.variables": readVariables,
    "session.allVariables": () => present(Object.keys(process.env), (name) => process.env[name]),
    "session.facts": () => ({
      cwd: resolve(ctx.cwd).path,
      home: resolve(homedir()).path,
      agentDir: resolve(getAgentDir()).path,
      tempDir: resolve(tmpdir()).path,
      cacheDir: isAbsolute(process.env.XDG_CACHE_HOME ?? "")
        ? resolve(process.env.XDG_CACHE_HOME ?? "").path
        : undefined,
      process: { machine: machine(), pid: process.pid },
      system: currentSystem(),
      hasUi: ctx.hasUI,
      takesToolsLater: takesToolsLater(ctx.model?.compat),
      commandsHoldInput: ctx.mode === "tui",
      panels: ctx.mode === "tui" ? "drawn" : ctx.hasUI ? "dialogs" : undefined,
      flags: present(
        manifest.flags.map((flag) => flag.name),
        (name) => pi.getFlag(name)?.toString(),
      ),
    }),
    "session.trust": ({ folder }) => ({
      cwdTrusted: ctx.isProjectTrusted(),
      cwdNeededDecision: notes.cwdNeededDecision,
      flag: parseArgs(process.argv.slice(2)).projectTrustOverride ?? null,
      saved: new ProjectTrustStore(getAgentDir()).get(folder),
    }),
    "session.conversation": () => ({
      userMessage: latestUserMessage(ctx),
      contextFiles: notes.prompt.contextFiles ?? [],
      appendedPrompt: notes.prompt.appendSystemPrompt,
      skills: notes.prompt.skills?.map(({ name, description, filePath, disableModelInvocation }) => ({
        name,
        description,
        filePath: filePath.replaceAll(sep, "/"),
        disableModelInvocation,
      })),
    }),
    "session.messageDetails": ({ customType }) =>
      ctx.sessionManager
        .buildContextEntries()
        .flatMap((entry) =>
          entry.type === "custom_message" && entry.customType === customType ? [entry.details as JsonValue] : [],
        ),
    "session.entries": ({ customType, sinceLastReply }) => {
      const branch = ctx.sessionManager.getBranch();
      const lastReply = branch.findLastIndex((entry) => entry.type === "message" && entry.message.role === "assistant");
      return branch
        .slice(sinceLastReply ? lastReply + 1 : 0)
        .flatMap((entry) =>
          entry.type === "custom" && entry.customType === customType ? [(entry.data ?? null) as JsonValue] : [],
        );
    },
    "session.addEntry": ({ customType, data }) => pi.appendEntry(customType, data),
    "session.inventory": () => {
      const commands = pi.getCommands().filter((command) => command.source === "extension");
      const own = ownSource(pi, manifest)?.path;
      return [
        ...pi.getAllTools().map((tool) => registration(tool, false)),
        ...commands.map((command) => registration(command, true)),
      ].filter(({ path }) => path !== own);
    },
    "session.messages": (wanted) => sessionMessages(ctx.sessionManager.buildSessionProjection().messages, wanted),
    "session.pictures": (wanted) => latestPictures(ctx.sessionManager.buildSessionProjection().messages, wanted),
    "session.post": ({ text, details, delivery }) => {
      const options = delivery === "quiet" ? { triggerTurn: false } : { triggerTurn: true, deliverAs: delivery };
      pi.sendMessage({ customType: "chalin", content: text, details, display: true }, options);
      if (ctx.mode === "print" && delivery === "quiet" && ctx.isIdle()) printResult(text);
    },
  };
}

export function finishedTurn({ message, toolResults, outcome }: TurnEndEvent, ctx: ExtensionContext): TurnEnd {
  return {
    calls: finishedCalls(message.role === "assistant" ? message.content : [], toolResults),
    completed: outcome === "completed",
    aborted: outcome === "aborted" || ctx.signal?.aborted === true,
    hasPendingMessages: ctx.hasPendingMessages(),
  };
}

function present(names: string[], read: (name: string) => string | undefined): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, read(name)]).filter(([, value]) => value !== undefined));
}

function latestUserMessage(ctx: ExtensionContext): string {
  for (
    let entry = ctx.sessionManager.getLeafEntry();
    entry;
    entry = ctx.sessionManager.getEntry(entry.parentId ?? "")
  ) {
    const text = userTextOf(entry);
    if (text !== undefined) return text;
  }
  return "";
}

/** The extension as Pi knows it: our entry, or else the file or the SDK's factory that imported the package. */
export function ownSource(pi: ExtensionAPI, manifest: Manifest): SourceInfo | undefined {
  const entry = resolve(fileURLToPath(new URL("chalin.ts", import.meta.url))).path;
  const ours = pi.getCommands().filter((command) => command.description === manifest.commands[0]?.description);
  return (ours.find(({ sourceInfo }) => resolve(sourceInfo.path).path === entry) ?? ours[0])?.sourceInfo;
}

function registration(
  { name, sourceInfo }: { name: string; sourceInfo: SourceInfo },
  isCommand: boolean,
): Registration {
  const { path, origin, source, scope } = sourceInfo;
  return { name, isCommand, path, package: origin === "package" && scope !== "temporary" ? source : null };
}
