// The demo's provider: Pi's own faux provider, which streams what the script says.
import type { Message } from "@earendil-works/pi-ai";
import type { Provider } from "@earendil-works/pi-ai/models";
import {
  type FauxResponseFactory,
  fauxAssistantMessage,
  fauxProvider,
  fauxText,
  fauxToolCall,
} from "@earendil-works/pi-ai/providers/faux";
import { type Situation, scriptedReply } from "./demo-script.ts";
import { textOf } from "./messages.ts";

/** Slow enough to watch a route's graph. */
const THINKING_MS = 500;
const TOKENS_PER_SECOND = 200;

export function demoProvider(): Provider {
  const faux = fauxProvider({ provider: "demo", models: [{ id: "scripted" }], tokensPerSecond: TOKENS_PER_SECOND });
  const respond: FauxResponseFactory = async ({ messages }) => {
    faux.appendResponses([respond]);
    await new Promise((resolve) => setTimeout(resolve, THINKING_MS));
    const { text, calls = [] } = scriptedReply(situationOf(messages));
    const content = [...(text ? [fauxText(text)] : []), ...calls.map(([name, args]) => fauxToolCall(name, args))];
    return fauxAssistantMessage(content, { stopReason: calls.length > 0 ? "toolUse" : "stop" });
  };
  // Each response queues itself again, but the queue needs spares for requests that start together.
  faux.setResponses(Array.from({ length: 64 }, () => respond));
  return faux.provider;
}

function situationOf(messages: Message[]): Situation {
  const end = messages.findLastIndex((message) => message.role === "assistant" && message.stopReason !== "toolUse");
  const since = messages.slice(end + 1);
  return {
    request: since.flatMap((message) => (message.role === "user" ? textOf(message.content) : [])).join("\n"),
    turn: since.filter((message) => message.role === "assistant").length,
    hasFailure: since.some((message) => message.role === "toolResult" && message.isError),
  };
}
