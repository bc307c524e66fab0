// Puts the ports together, and makes the page's calls into the core.
import type { Agent, AgentMessage, AgentTool } from "@earendil-works/pi-agent-core";
import { clampThinkingLevel, type Models } from "@earendil-works/pi-ai";
import { backgroundCallPort, type CallInput, type CallOutput, runAgentTool, runCall } from "../core/calls.ts";
import { keyOf } from "../core/models.ts";
import type { CommandCall, CommandSpec, Completion, Digested, JsonValue, Shown } from "../core/protocol.ts";
import type { CallName, PortGroup, Ports } from "../core/types.ts";
import { WatchedCall } from "../core/watched-call.ts";
import { conversation, notesIn } from "./agent-messages.ts";
import { AgentTools } from "./agent-tools.ts";
import { LockHolder } from "./locks.ts";
import { modelPorts } from "./models.ts";
import { PrimaryAgent } from "./primary.ts";
import { promptPorts } from "./prompts.ts";
import type { RemoteCore } from "./remote-core.ts";
import { sessionPorts } from "./session.ts";
import { renderPrompt } from "./system-prompt.ts";
import { fileTools } from "./tools/index.ts";
import { workerMatcher } from "./tools/matching.ts";
import { PageUi, type Ui } from "./ui.ts";
import { filePorts } from "./workspace/ports.ts";
import type { Workspace } from "./workspace/workspace.ts";

export type ShownTool = Extract<Shown, { tool: string }>;

/** Unlike a path, such as `/src/a.js`, it has no further slash or dot. */
const COMMAND_WORD = /^\s*\/(\p{L}[\p{L}\d:_-]*)(?:\s|$)/u;

export interface Parts {
  agent: Agent;
  core: RemoteCore;
  workspace: Workspace;
  models: Models;
  ui: Ui;
  tools: AgentTool[];
  startWorker(): Worker;
  onRewind?(prompt: string): void;
  onEvent?(channel: string, data: JsonValue): void;
}

export class PageHost {
  commands: CommandSpec[] = [];
  #drawnTools: string[] = [];
  readonly #parts: Parts;
  readonly #ui: PageUi;
  readonly #agentTools: AgentTools;
  readonly #primary: PrimaryAgent;
  readonly #locks = new LockHolder();
  readonly #ports: Partial<Ports>;
  /** Aborted by `abort()`, which does what the interrupt key does in Pi. */
  #interrupt = new AbortController();
  #closing: Promise<void> | undefined;

  constructor(parts: Parts) {
    const { agent, core, workspace, models, ui, tools, startWorker } = parts;
    this.#parts = parts;
    this.#ui = new PageUi(ui);
    this.#agentTools = new AgentTools(agent, {
      builtIn: fileTools(
        workspace,
        (search, signal) => this.#call("findFiles", search, signal),
        workerMatcher(startWorker),
      ),
      given: tools,
      executor: (name) => (_id, args, signal, onUpdate) =>
        runAgentTool(core, { name, arguments: args }, { ports: () => this.#ports, signal, onUpdate }),
    });
    this.#primary = new PrimaryAgent(
      agent,
      (name, input, signal) => this.#call(name, input, signal ?? this.#interrupt.signal),
      this.#ui,
      this.#agentTools,
      (tool) => this.#watched(tool),
    );
    this.#ports = {
      ...filePorts(workspace, this.#locks),
      ...sessionPorts(agent, workspace, ui),
      ...promptPorts(agent, async (prompt) => {
        await this.#primary.noticeReplacedMessages();
        parts.onRewind?.(prompt);
      }),
      ...modelPorts(agent, models, (reply) => this.#agentTools.withPlainPaths(reply)),
      ...this.#primaryPorts(),
      ...this.#ui.ports,
      ...this.#agentTools.ports(),
      "session.addEntry": ({ customType, data }) => this.#primary.addEntry(customType, data),
      "session.post": (post) => this.#primary.post(post),
      "events.emit": ({ channel, data }) => parts.onEvent?.(channel, data),
      "calls.start": backgroundCallPort(
        (name, isInterruptible) => this.#call(name, null, isInterruptible ? this.#interrupt.signal : undefined),
        (error) => this.#closing ?? this.#ui.failure(error),
      ),
    };
  }

  async start(): Promise<void> {
    const manifest = await this.#call("describe", null);
    this.commands = manifest?.commands ?? [];
    this.#drawnTools = manifest?.tools.map((tool) => tool.spec.name) ?? [];
    const isResumed = conversation(this.#parts.agent.state.messages).length > 0;
    await this.#call("sessionStart", { reason: isResumed ? "resume" : "startup" });
    this.#primary.attach();
  }

  async prompt(text: string): Promise<void> {
    const { agent } = this.#parts;
    const { signal } = this.#interrupt;
    const command = this.#commandIn(text);
    const unknown = command ? undefined : COMMAND_WORD.exec(text)?.[1];
    if (unknown) {
      this.#ui.failure(`There is no command /${unknown}. To send this to the agent, put a word before it.`);
      return;
    }
    await this.#primary.noticeReplacedMessages();
    const wasBusy = agent.state.isStreaming;
    if (command) {
      await this.#call("command", command, signal);
    } else if (!(await this.#call("input", { text, isFollowUp: false }, signal)).handled && !signal.aborted) {
      if (agent.state.isStreaming) agent.steer({ role: "user", content: text, timestamp: Date.now() });
      else await agent.prompt(text);
    }
    // A command waits for a turn that it has started, but not for one that it was typed into.
    if (!command || !wasBusy) await this.#primary.idle();
  }

  async complete(text: string): Promise<Completion[]> {
    if (/^\/\S*$/.test(text)) {
      const matching = this.commands.filter(({ name }) => name.startsWith(text.slice(1)));
      return matching.map(({ name, description }) => ({ value: `/${name}`, label: `/${name}`, description }));
    }
    const command = this.#commandIn(text);
    const found = command ? await this.#call("complete", command) : [];
    return found.map((it) => ({ ...it, value: `/${command?.name} ${it.value}` }));
  }

  async digest(shown: ShownTool): Promise<Digested | undefined> {
    if (!this.#drawnTools.includes(shown.tool)) return undefined;
    // An agent's events may lack arguments or details, and the core needs null in their place.
    const whole =
      shown.type === "call"
        ? { ...shown, arguments: shown.arguments ?? null }
        : { ...shown, details: shown.details ?? null };
    return this.#call("digest", whole);
  }

  async digestMessage(message: AgentMessage): Promise<Digested | undefined> {
    const [note] = notesIn([message]);
    if (!note) return undefined;
    const { customType, content: text, details = null } = note;
    return this.#call("digest", { type: "message", customType, text, details });
  }

  abort(): void {
    this.#parts.agent.abort();
    this.#interrupt.abort();
    this.#interrupt = new AbortController();
  }

  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    this.#primary.detach();
    this.abort();
    await this.#primary.idle();
    await this.#parts.core.close();
    await this.#locks.settled();
    // Writes are queued, so an empty one waits for those that the core did not wait for.
    await this.#parts.workspace.writing(async () => {});
    this.#agentTools.detach();
  }

  /** The same tool, whose calls the core sees just before and after they run. */
  #watched(tool: AgentTool): AgentTool {
    const execute: AgentTool["execute"] = async (id, args, ...rest) => {
      const input = {
        name: tool.name,
        arguments: this.#agentTools.asFileToolsRead(tool.name, args),
        isHarmless: false,
      };
      const call = new WatchedCall((own) => this.#parts.core.call("watchCall", input, { ...this.#ports, ...own }));
      await call.released;
      try {
        const result = await tool.execute(id, args, ...rest);
        call.end("ended");
        return result;
      } finally {
        call.end("failed");
      }
    };
    return { ...tool, execute };
  }

  #commandIn(text: string): CommandCall | undefined {
    const [, name, rest = ""] = /^\/(\S+)\s*(.*)$/s.exec(text.trimStart()) ?? [];
    return name && this.commands.some((it) => it.name === name) ? { name, arguments: rest } : undefined;
  }

  #call<Name extends CallName>(name: Name, input: CallInput<Name>, signal?: AbortSignal): Promise<CallOutput<Name>> {
    return runCall(this.#parts.core, name, input, { ports: () => this.#ports, signal });
  }

  #primaryPorts(): Omit<PortGroup<"primary">, "primary.runCall"> {
    const { agent, models } = this.#parts;
    const { state } = agent;
    return {
      "primary.sendPrompt": ({ text }) => {
        this.#ui.card({ text });
        this.prompt(text).catch(this.#ui.failure);
      },
      "primary.isBusy": () => state.isStreaming,
      "primary.waitUntilIdle": () => this.#primary.idle(),
      "primary.renderPrompt": (layers) => renderPrompt(state.messages, layers),
      "primary.configure": async ({ model, thinking, tools }) => {
        const isOther = model !== null && model !== keyOf(state.model);
        if (isOther) state.model = (await models.getAvailable()).find((it) => keyOf(it) === model) ?? state.model;
        if (isOther || thinking) state.thinkingLevel = clampThinkingLevel(state.model, thinking ?? state.thinkingLevel);
        if (tools) this.#agentTools.activate(tools);
        // The agent's messages record no choice of model, so the current one is reported as the branch's too.
        const now = { model: keyOf(state.model), thinking: state.thinkingLevel };
        return { ...now, ...this.#agentTools.describe(), branchModel: now.model, branchThinking: now.thinking };
      },
    };
  }
}
