// Draws the agent's events as a conversation. What Chalin's own tools show comes from the core.
import type { AgentEvent, AgentMessage } from "@earendil-works/pi-agent-core";
import { notesIn } from "../js/browser/agent-messages.ts";
import { button, el, redraw } from "../js/browser/dom/element.ts";
import { drawDigest, drawMarkdown } from "../js/browser/dom/index.ts";
import type { Chalin, ShownTool } from "../js/browser/index.ts";
import type { Digested, DigestLine } from "../js/core/protocol.ts";
import { withoutEnvelope } from "./endpoint-faults.ts";
import { type Content, textOf } from "./messages.ts";
import { byId } from "./page.ts";

interface ToolResult {
  content?: Content;
  details?: unknown;
}

interface ToolCall {
  place: HTMLElement;
  request: ShownTool;
  result?: ShownTool;
}

const NEAR_END_PIXELS = 40;
const NOTHING: Digested = { heading: null, lines: [], gist: [], sections: [] };
const LINE: DigestLine = { mark: "plain", label: "", text: "", figures: "", wraps: false, isNested: false };

export class Conversation {
  readonly log = byId("log", HTMLDivElement);
  readonly #scroller = byId("scroller", HTMLDivElement);
  /** The tool calls at work, by their ids. */
  readonly #calls = new Map<string, ToolCall>();
  #reply = el("div");
  #follows = true;

  constructor() {
    const scroller = this.#scroller;
    let lastTop = 0;
    scroller.addEventListener("scroll", () => {
      const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PIXELS;
      this.#follows = isAtEnd || (this.#follows && scroller.scrollTop >= lastTop);
      lastTop = scroller.scrollTop;
    });
    // What the user unfolds is to be read from its start.
    this.log.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.matches("summary")) this.#follows = false;
    });
    const follow = new ResizeObserver(() => this.#follows && scroller.scrollTo(0, scroller.scrollHeight));
    for (const element of [this.log, scroller]) follow.observe(element);
  }

  /** Keeps the end in sight, until the user scrolls away. */
  follow(): void {
    this.#follows = true;
  }

  /** Shows what the user sent, be that a prompt or a command. */
  said(text: string): void {
    this.follow();
    this.log.append(el("p", { class: "user" }, text));
  }

  note(mark: DigestLine["mark"], text: string): void {
    this.log.append(drawDigest({ ...NOTHING, lines: [{ ...LINE, mark, text, wraps: true }] }));
  }

  /** The first answer is the suggested one. Any of them takes the offer away. */
  offer(text: string, answers: Record<string, () => unknown>): HTMLElement {
    const offer = this.log.appendChild(el("p", { class: "offer" }, el("span", {}, text)));
    for (const [at, [label, act]] of Object.entries(answers).entries()) {
      const answer = () => {
        offer.remove();
        act();
      };
      offer.append(button({ class: at === 0 ? "primary" : undefined }, answer, label));
    }
    return offer;
  }

  /** Draws these messages in place of all that is shown. */
  replay(messages: AgentMessage[], chalin: Chalin): void {
    this.log.replaceChildren();
    for (const message of messages) {
      if (notesIn([message]).length > 0) this.#showNote(message, chalin);
      if (message.role === "user") this.said(textOf(message.content));
      if (message.role === "toolResult") {
        const { toolCallId, toolName, isError } = message;
        this.show({ type: "tool_execution_end", toolCallId, toolName, result: message, isError }, chalin);
      }
      if (message.role !== "assistant") continue;
      this.#showMessage(message, "message_start");
      this.#showMessage(message, "message_end");
      for (const { id, name, arguments: args } of message.content.filter((block) => block.type === "toolCall"))
        this.show({ type: "tool_execution_start", toolCallId: id, toolName: name, args }, chalin);
    }
  }

  show(event: AgentEvent, chalin: Chalin): void {
    if (event.type === "message_start" || event.type === "message_update" || event.type === "message_end") {
      this.#showMessage(event.message, event.type);
    } else if (event.type === "tool_execution_start") {
      const place = this.log.appendChild(el("div", { class: "tool" }));
      const call: ToolCall = { place, request: { type: "call", tool: event.toolName, arguments: event.args } };
      this.#calls.set(event.toolCallId, call);
      void draw(call, chalin);
    } else if (event.type === "tool_execution_update" || event.type === "tool_execution_end") {
      const isPartial = event.type === "tool_execution_update";
      const { content, details = null }: ToolResult = isPartial ? event.partialResult : event.result;
      const call = this.#calls.get(event.toolCallId);
      const isError = !isPartial && event.isError;
      if (!isPartial) this.#calls.delete(event.toolCallId);
      if (!call) return;
      call.result = { type: "result", tool: event.toolName, text: textOf(content), details, isError, isPartial };
      void draw(call, chalin);
    }
  }

  #showNote(message: AgentMessage, chalin: Chalin): void {
    const place = this.log.appendChild(el("article", { class: "ch-card" }));
    chalin.digestMessage(message).then(
      (digest) => digest && place.append(drawDigest(digest)),
      () => place.remove(),
    );
  }

  #showMessage(message: AgentMessage, eventType: `message_${"start" | "update" | "end"}`): void {
    if (message.role !== "assistant") return;
    if (eventType === "message_start") this.#reply = this.log.appendChild(el("div", { class: "reply" }));
    const text = textOf(message.content);
    // A screen reader waits for the whole reply.
    this.#reply.ariaBusy = String(eventType !== "message_end");
    if (text) this.#reply.replaceChildren(drawMarkdown(text));
    if (eventType !== "message_end") return;
    if (message.stopReason === "aborted") this.note("skipped", "Stopped.");
    if (message.stopReason === "length") this.note("attention", "The reply was cut off at the model's limit.");
    if (message.stopReason === "error")
      this.note("failed", `The model did not answer: ${withoutEnvelope(message.errorMessage ?? "")}`);
  }
}

/** A call and its result are one digest, so that they unfold together. */
async function draw(call: ToolCall, chalin: Chalin): Promise<void> {
  const { place, request, result } = call;
  const digest = async (shown: ShownTool) => (await chalin.digest(shown).catch(() => undefined)) ?? plainDigest(shown);
  const [asked, answered] = await Promise.all([digest(request), result ? digest(result) : NOTHING]);
  if (call.result !== result) return;
  const both = {
    heading: asked.heading,
    lines: [...asked.lines, ...asked.gist, ...answered.lines],
    gist: answered.gist,
    graph: answered.graph,
    sections: [...asked.sections, ...answered.sections],
  };
  const wasOpen = place.querySelector("details")?.open ?? false;
  redraw(place, both, () => [drawDigest(both)]);
  place.querySelector("details")?.toggleAttribute("open", wasOpen);
}

/** For the file tools. */
function plainDigest(shown: ShownTool): Digested {
  if (shown.type === "call") {
    const { pattern, path } = (shown.arguments ?? {}) as Record<string, unknown>;
    return { ...NOTHING, heading: { ...LINE, label: shown.tool, text: [pattern, path].filter(Boolean).join(" in ") } };
  }
  const text = shown.text.trimEnd();
  if (shown.isError) return { ...NOTHING, lines: [{ ...LINE, mark: "failed", text, wraps: true }] };
  return { ...NOTHING, sections: text ? [{ heading: "", format: "plain", text, collapsedRows: 0 }] : [] };
}
