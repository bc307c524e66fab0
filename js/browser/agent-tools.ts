// The tools of the primary agent and of steps.
import { type Agent, type AgentTool, runToolCall } from "@earendil-works/pi-agent-core";
import type { AssistantMessage, ToolCall } from "@earendil-works/pi-ai";
import { OfferedTools } from "../core/offered-tools.ts";
import type { OfferedTool, Primary } from "../core/protocol.ts";
import type { PortGroup } from "../core/types.ts";
import { withPlainPath, withProjectPath } from "./tools/arguments.ts";

const namesOf = (tools: Iterable<AgentTool>) => [...tools].map((tool) => tool.name);
const NO_COST = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

interface AgentToolsOptions {
  builtIn: AgentTool[];
  /** The tools from the page's options. */
  given: AgentTool[];
  /** Runs one of the core's tools. */
  executor(name: string): AgentTool["execute"];
}

export class AgentTools {
  readonly #agent: Agent;
  readonly #builtIn: AgentTool[];
  /** Every tool but the core's, including those that a profile has switched off. Steps may call only these. */
  readonly #others = new Map<string, AgentTool>();
  readonly #coreTools = new Map<string, AgentTool>();
  readonly #offered: OfferedTools;
  /** The tools that the agent did not have before Chalin was attached. */
  readonly #added: AgentTool[];
  /** The page's tools that the core has switched off. */
  readonly #withheld = new Set<string>();
  /** For the calls of the latest reply: their arguments, and what the core made of them. */
  readonly #mended = new Map<unknown, unknown>();
  #lastCall = 0;

  /** Of two tools with one name, the page's wins. */
  constructor(agent: Agent, { builtIn, given, executor }: AgentToolsOptions) {
    this.#agent = agent;
    this.#builtIn = builtIn;
    for (const tool of [...builtIn, ...agent.state.tools, ...given]) this.#others.set(tool.name, tool);
    this.#added = [...this.#others.values()].filter((tool) => !agent.state.tools.includes(tool));
    agent.state.tools = [...this.#others.values()];
    this.#offered = new OfferedTools({
      accepts: ({ spec }) => !namesOf(this.#forSteps()).includes(spec.name),
      add: (tool) => this.#addCoreTool(tool, executor(tool.spec.name)),
      remove: ({ spec }) => this.#removeCoreTool(spec.name),
      activeNames: () => namesOf(agent.state.tools),
    });
  }

  /** Leaves the agent with the page's own tools. */
  detach(): void {
    const active = namesOf(this.#agent.state.tools);
    this.#agent.state.tools = this.#forSteps().filter(
      (tool) => !this.#added.includes(tool) && (active.includes(tool.name) || this.#withheld.has(tool.name)),
    );
  }

  activate(names: string[]): void {
    const all = [...this.#forSteps(), ...this.#coreTools.values()];
    for (const name of namesOf(this.#agent.state.tools)) if (!names.includes(name)) this.#withheld.add(name);
    this.#agent.state.tools = all.filter((tool) => names.includes(tool.name));
  }

  describe(): Pick<Primary, "activeTools" | "allTools" | "extensionTools"> {
    const all = [...this.#forSteps(), ...this.#coreTools.values()];
    return {
      activeTools: namesOf(this.#agent.state.tools),
      allTools: namesOf(all),
      extensionTools: namesOf(all).filter((name) => !namesOf(this.#builtIn).includes(name)),
    };
  }

  /** To the core's guard, a backslash is part of a name. It must get a step's paths as the file tools will read them. */
  withPlainPaths(reply: AssistantMessage): AssistantMessage {
    const content = reply.content.map((block) =>
      block.type === "toolCall" && this.#isFileTool(block.name)
        ? { ...block, arguments: withPlainPath(block.arguments) }
        : block,
    );
    return { ...reply, content };
  }

  asFileToolsRead(name: string, args: unknown): unknown {
    return this.#isFileTool(name) ? withProjectPath(withPlainPath(args)) : args;
  }

  /** The agent checks arguments synchronously and the core is in a worker, so the core mends them beforehand. */
  async mendCalls(reply: AssistantMessage, mend: (name: string, args: unknown) => Promise<unknown>): Promise<void> {
    this.#mended.clear();
    for (const block of reply.content) {
      if (block.type !== "toolCall" || !this.#coreTools.has(block.name)) continue;
      // Arguments that the core cannot even read are left to the agent's check, which names the fault.
      this.#mended.set(block.arguments, await mend(block.name, block.arguments).catch(() => block.arguments));
    }
  }

  /** Decided by name, as the guard does, since a page may have wrapped or replaced the tool. */
  #isFileTool(name: string): boolean {
    return this.#builtIn.some((tool) => tool.name === name);
  }

  ports(): Omit<PortGroup<"tools">, "tools.announce" | "tools.conclude"> {
    const agent = this.#agent;
    return {
      "tools.offer": this.#offered.port,
      "tools.list": () => ({
        available: this.#forSteps().map(({ name, description, parameters, constrainedSampling }) => ({
          name,
          description,
          parameters,
          constrainedSampling,
        })),
        inactive: namesOf(this.#forSteps()).filter((name) => !namesOf(agent.state.tools).includes(name)),
      }),
      // Through the agent's own dispatch, so that the page's permission hooks see the call.
      "tools.run": async ({ name, arguments: args }, { signal, pulse }) => {
        // A call from a journal has not passed `withPlainPaths`, so the guard may have judged another path.
        if (this.#isFileTool(name) && withPlainPath(args) !== args)
          throw new Error("Write the path with forward slashes.");
        const id = `chalin-${++this.#lastCall}`;
        const given = this.#isFileTool(name) ? withProjectPath(args) : args;
        const call: ToolCall = { type: "toolCall", id, name, arguments: given as ToolCall["arguments"] };
        const tools = this.#forSteps();
        const { result, isError } = await runToolCall(call, {
          tools,
          signal,
          onUpdate: pulse,
          assistantMessage: this.#replyWith(call),
          context: { messages: agent.state.messages, tools },
          beforeToolCall: agent.beforeToolCall,
          afterToolCall: agent.afterToolCall,
        });
        return { content: result.content ?? [], isError, exitCode: null };
      },
    };
  }

  /** The page may give the agent more tools at any time. */
  #forSteps(): AgentTool[] {
    for (const tool of this.#agent.state.tools) if (!this.#coreTools.has(tool.name)) this.#others.set(tool.name, tool);
    return [...this.#others.values()];
  }

  #addCoreTool({ spec, label }: OfferedTool, execute: AgentTool["execute"]): void {
    const { state } = this.#agent;
    const prepareArguments = (args: unknown) => this.#mended.get(args) ?? args;
    const tool = { ...spec, label, prepareArguments, execute };
    this.#coreTools.set(spec.name, tool);
    state.tools = [...state.tools, tool];
  }

  #removeCoreTool(name: string): void {
    const { state } = this.#agent;
    this.#coreTools.delete(name);
    state.tools = state.tools.filter((tool) => tool.name !== name);
  }

  /** The hooks want the reply that made a call, and a step's replies stay in the core. */
  #replyWith(call: ToolCall): AssistantMessage {
    const { api, provider, id: model } = this.#agent.state.model;
    const usage = { ...NO_COST, totalTokens: 0, cost: { ...NO_COST, total: 0 } };
    return {
      role: "assistant",
      content: [call],
      api,
      provider,
      model,
      usage,
      stopReason: "toolUse",
      timestamp: Date.now(),
    };
  }
}
