// Follows the primary agent through its hooks, which makes every way to prompt it the same: each run
// gets the core's tools, layers and recall, and the core hears of each turn.
import type { Agent, AgentEvent, AgentMessage, AgentTool, PrepareRequest } from "@earendil-works/pi-agent-core";
import { type Tool, toToolDeclaration } from "@earendil-works/pi-ai";
import type { CallInput, CallOutput } from "../core/calls.ts";
import { finishedCalls } from "../core/messages.ts";
import type { Post, PromptAdditions, PromptMessage } from "../core/protocol.ts";
import type { CallName } from "../core/types.ts";
import { conversation, entriesIn, entry, forModel, note, userText } from "./agent-messages.ts";
import type { AgentTools } from "./agent-tools.ts";
import { renderPrompt } from "./system-prompt.ts";
import type { PageUi } from "./ui.ts";

export type Call = <Name extends CallName>(
  name: Name,
  input: CallInput<Name>,
  signal?: AbortSignal,
) => Promise<CallOutput<Name>>;

const messageOfPost = ({ text, details }: Post): PromptMessage => ({ customType: "chalin", content: text, details });

export class PrimaryAgent {
  readonly #agent: Agent;
  readonly #call: Call;
  readonly #ui: PageUi;
  readonly #agentTools: AgentTools;
  readonly #watched: (tool: AgentTool) => AgentTool;
  /** The tools that `#watched` has made, which the next request's context has again. */
  readonly #wrappers = new WeakSet<AgentTool>();
  /** Posts wait while the agent works, since nothing may come between a tool call and its result. */
  #waiting: Post[] = [];
  /** Set from the start of a run until its first request. */
  #starting: { prompt: string | null } | undefined;
  #layers: PromptAdditions | undefined;
  #tools: Tool[] = [];
  #completed = false;
  #settling: Promise<void> | undefined;
  /** The newest of Chalin's entries. Another one in its place shows that the page has replaced the messages. */
  #lastEntry: object | undefined;
  #unhook: (() => void) | undefined;

  constructor(agent: Agent, call: Call, ui: PageUi, agentTools: AgentTools, watched: (tool: AgentTool) => AgentTool) {
    this.#agent = agent;
    this.#call = call;
    this.#ui = ui;
    this.#agentTools = agentTools;
    this.#watched = watched;
    this.#lastEntry = entriesIn(agent.state.messages).at(-1);
  }

  /** The page's own hooks go on working, and see neither our roles nor our layers. */
  attach(): void {
    const agent = this.#agent;
    const { prepareRequest, transformContext } = agent;
    agent.prepareRequest = async (request, signal) => {
      const ours = await this.#prepare(request, signal);
      const update = { ...ours, ...(await prepareRequest?.(ours, signal)) };
      // The agent runs only the tools of the request, so this limits its calls too.
      const tools = await this.#allowed(update.context.tools ?? [], signal);
      this.#tools = tools.map(toToolDeclaration);
      const watched = tools.map((tool) => (this.#wrappers.has(tool) ? tool : this.#watched(tool)));
      for (const tool of watched) this.#wrappers.add(tool);
      return { ...update, context: { ...update.context, tools: watched } };
    };
    agent.transformContext = async (messages, signal) =>
      this.#withLayers((await transformContext?.(forModel(messages), signal)) ?? forModel(messages));
    const unsubscribe = agent.subscribe((event, signal) => this.#follow(event, signal).catch(this.#ui.failure));
    this.#unhook = () => {
      unsubscribe();
      Object.assign(agent, { prepareRequest, transformContext });
    };
  }

  detach(): void {
    this.#unhook?.();
    this.#unhook = undefined;
  }

  /** Settles when the agent has nothing left to do, turns for our posts included. */
  async idle(): Promise<void> {
    while (this.#agent.state.isStreaming || this.#settling)
      await Promise.all([this.#agent.waitForIdle(), this.#settling]);
  }

  addEntry(...content: Parameters<typeof entry>): void {
    const added = entry(...content);
    this.#agent.state.messages.push(added);
    this.#lastEntry = added;
  }

  async noticeReplacedMessages(): Promise<void> {
    const last = entriesIn(this.#agent.state.messages).at(-1);
    if (last === this.#lastEntry) return;
    this.#lastEntry = last;
    await this.#call("branchChange", null);
  }

  async post(post: Post): Promise<void> {
    // Asked for first, so that it comes before the turn that the post may start.
    const shown = this.#show(messageOfPost(post));
    this.#waiting.push(post);
    if (!this.#agent.state.isStreaming && !this.#settling) this.#deliver(true);
    await shown;
  }

  #take(isDue: (post: Post) => boolean): AgentMessage[] {
    const due = this.#waiting.filter(isDue);
    this.#waiting = this.#waiting.filter((post) => !isDue(post));
    return due.map((post) => note(messageOfPost(post)));
  }

  /** Adds the waiting posts to the conversation. Call it only while the agent is idle. */
  #deliver(mayStartTurn: boolean, needsTurn = false): void {
    const wantsTurn = needsTurn || this.#waiting.some((post) => post.delivery !== "quiet");
    this.#agent.state.messages.push(...this.#take(() => true));
    if (mayStartTurn && wantsTurn && this.#unhook) this.#agent.continue().catch(this.#ui.failure);
  }

  async #follow(event: AgentEvent, signal: AbortSignal): Promise<void> {
    if (event.type === "agent_start") this.#starting = { prompt: null };
    if (event.type === "message_end" && event.message.role === "user" && this.#starting) {
      this.#starting.prompt = userText(event.message);
    }
    if (event.type === "message_end" && event.message.role === "assistant") {
      await this.#agentTools.mendCalls(event.message, (name, args) =>
        this.#call("mendArguments", { name, arguments: args }, signal),
      );
    }
    if (event.type === "turn_end" && event.message.role === "assistant") {
      const { content, stopReason } = event.message;
      const aborted = stopReason === "aborted" || signal.aborted;
      this.#completed = !aborted && stopReason !== "error";
      const hasPendingMessages = this.#agent.hasQueuedMessages() || this.#waiting.some((it) => it.delivery !== "quiet");
      const calls = finishedCalls(content, event.toolResults);
      await this.#call("turnEnd", { calls, completed: this.#completed, aborted, hasPendingMessages }, signal);
    }
    if (event.type === "agent_end") {
      this.#settling = this.#settle(signal);
    }
  }

  async #settle(signal: AbortSignal): Promise<void> {
    const agent = this.#agent;
    await agent.waitForIdle();
    const isUnanswered = () =>
      this.#waiting.length > 0 || conversation(agent.state.messages).at(-1)?.role !== "assistant";
    const completed = this.#completed && !signal.aborted;
    const needsTurn = await this.#call("settling", { completed, hasUnanswered: isUnanswered() }).catch(
      this.#ui.failure,
    );
    this.#settling = undefined;
    // If the page has started another run meanwhile, that run's first request delivers the posts.
    if (!agent.state.isStreaming) this.#deliver(completed, needsTurn === true && isUnanswered());
  }

  async #prepare(request: Parameters<PrepareRequest>[0], signal?: AbortSignal): Promise<typeof request> {
    const { state } = this.#agent;
    const starting = this.#starting;
    this.#starting = undefined;
    const recalled = starting ? await this.#start(starting.prompt, signal) : [];
    const notes = [...recalled.map(note), ...this.#take((post) => post.delivery !== "followUp")];
    state.messages.push(...notes);
    const context = { ...request.context, messages: [...request.context.messages, ...notes] };
    // The start of a prompt can change the tools, and a profile can change the model.
    return starting
      ? { context: { ...context, tools: state.tools.slice() }, model: state.model, thinkingLevel: state.thinkingLevel }
      : { ...request, context };
  }

  /** Filters each request's tools by the profile, since the page's hooks can add a tool to any request. */
  async #allowed<Named extends Tool>(tools: Named[], signal?: AbortSignal): Promise<Named[]> {
    if (!this.#layers?.limitsTools) return tools;
    const names = tools.map((tool) => tool.name);
    const refused = await this.#call("refusedTools", names, signal);
    return tools.filter((tool) => !Object.hasOwn(refused, tool.name));
  }

  /** Tells the core that a prompt starts. If that fails, the agent goes on without the core's additions. */
  async #start(prompt: string | null, signal?: AbortSignal): Promise<PromptMessage[]> {
    try {
      await this.noticeReplacedMessages();
      this.#layers = await this.#call("promptStart", { prompt, forcedPrompt: null }, signal);
      const messages = [this.#layers.message, this.#layers.notice].filter((message) => message !== null);
      for (const message of messages) await this.#show(message);
      return messages;
    } catch (error) {
      if (!signal?.aborted) this.#ui.failure(error);
      return [];
    }
  }

  /** A message's text is written for the model, so the user sees the core's digest, unless the core has stopped. */
  #show({ customType, content, details }: PromptMessage): Promise<void> {
    return this.#call("digest", { type: "message", customType, text: content, details }).then(
      (digest) => this.#ui.digest(digest),
      () => this.#ui.card({ text: content, markdown: true }),
    );
  }

  /** Sends a single system message first, so that no provider keeps the text of an earlier mode. */
  #withLayers(messages: AgentMessage[]): AgentMessage[] {
    if (!this.#layers) return messages;
    const content = this.#layers.systemPrompt ?? renderPrompt(messages, this.#layers);
    const system = { role: "system", content, toolsAdded: this.#tools, timestamp: 0 } as const;
    return [system, ...messages.filter((message) => message.role !== "system")];
  }
}
