// Chalin for an agent of pi-agent-core in a web page. See docs/browser.md.
import type { Agent, AgentMessage, AgentTool } from "@earendil-works/pi-agent-core";
import type { Models } from "@earendil-works/pi-ai";
import type { CommandSpec, Completion, Digested, JsonValue } from "../core/protocol.ts";
import { messageOf } from "../core/types.ts";
import { PageHost, type ShownTool } from "./host.ts";
import { RemoteCore } from "./remote-core.ts";
import type { Ui } from "./ui.ts";
import { type Folder, folderOf } from "./workspace/folder/index.ts";
import { startLedger } from "./workspace/loaded.ts";
import { projectFiles } from "./workspace/project-files.ts";
import type { Files } from "./workspace/storage.ts";
import { openWorkspace } from "./workspace/workspace.ts";

export type { Digested } from "../core/protocol.ts";
export { type DomUiOptions, domUi, drawDigest, drawMarkdown } from "./dom/index.ts";
export type { ShownTool } from "./host.ts";
export type { PageCard, Ui } from "./ui.ts";
export { workspaceOfFolder } from "./workspace/folder/handles.ts";
export type { Folder, FolderStatus } from "./workspace/folder/index.ts";
export type { FileEntry, Files } from "./workspace/storage.ts";

export interface ChalinOptions {
  /** For steps and advisors. Its keys stay in the page. */
  models: Models;
  /** Without `ui.ask` nobody can approve anything, and without `ui.show` answers go to the console. */
  ui?: Ui;
  /** The name of the workspace. Tabs with the same one share their files and memory. */
  workspace?: string;
  /** The page's own file system, in place of the workspace's project. */
  files?: Files;
  /** More tools for the agent and for steps. One with the name of a built-in tool replaces it. */
  tools?: AgentTool[];
  /** `/chalin rewind` has cut `agent.state.messages` short. `prompt` is the first that went, for the page's editor. */
  onRewind?(prompt: string): void;
  /** Gets the events that other extensions get in Pi, such as `chalin:run-ended`. */
  onEvent?(channel: string, data: JsonValue): void;
  /** For a bundler that does not follow `new URL(…, import.meta.url)`. */
  workerUrl?: string | URL;
  wasmUrl?: string | URL;
}

export interface Chalin {
  /** Runs one of `commands`, or prompts the agent. Settles when the work that it started in the foreground has ended. */
  prompt(text: string): Promise<void>;
  /** Chalin's commands. Their names have no slash. */
  readonly commands: readonly CommandSpec[];
  /** The completions of a command. Each `value` replaces the whole text. */
  complete(text: string): Promise<Completion[]>;
  /** How to show a call or a result of a tool, for `drawDigest`. Nothing if the tool is not Chalin's. */
  digest(shown: ShownTool): Promise<Digested | undefined>;
  /** How to show a message that Chalin has added to the agent's, such as advice. Nothing for any other. */
  digestMessage(message: AgentMessage): Promise<Digested | undefined>;
  readonly files: Files;
  /** A folder on the user's disk, to copy the project from and to write approved changes to. */
  readonly folder: Folder;
  /** False if the workspace and memory last only as long as the page. */
  readonly isPersistent: boolean;
  /** Stops the agent and the commands at work. */
  abort(): void;
  /** Stops all work, so that it can be resumed, and takes Chalin's tools and hooks off the agent. */
  close(): Promise<void>;
}

export async function attachChalin(agent: Agent, options: ChalinOptions): Promise<Chalin> {
  const { models, ui = {}, tools = [], workspace: name = "default", workerUrl, onRewind, onEvent } = options;
  const workspace = await openWorkspace(name, options.files);
  await startLedger(workspace);
  // Bundlers recognise these two expressions only as they are written here.
  const wasmUrl = new URL(options.wasmUrl ?? new URL("../../dist/chalin.wasm", import.meta.url), document.baseURI);
  const startWorker = () =>
    workerUrl
      ? new Worker(workerUrl, { type: "module" })
      : new Worker(new URL("./worker.js", import.meta.url), { type: "module" });

  const core = new RemoteCore(startWorker());
  const host = new PageHost({ agent, core, workspace, models, ui, tools, startWorker, onRewind, onEvent });
  try {
    await core.start(wasmUrl.href, workspace.isPersistent ? name : undefined);
    await host.start();
  } catch (error) {
    await host.close();
    throw new Error(`Chalin could not start from ${wasmUrl} (${messageOf(error)}).`, { cause: error });
  }
  return {
    prompt: (text) => host.prompt(text),
    commands: host.commands,
    complete: (text) => host.complete(text),
    digest: (shown) => host.digest(shown),
    digestMessage: (message) => host.digestMessage(message),
    files: projectFiles(workspace),
    folder: folderOf(name, workspace, ui),
    isPersistent: workspace.isPersistent,
    abort: () => host.abort(),
    close: () => host.close(),
  };
}
