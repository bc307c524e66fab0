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
  const said = (role: Message["role"], among: Message[]) =>
    among.flatMap((message) => (message.role === role ? textOf(message.content) : [])).join("\n");
  // A step has one task, however often it is resumed. The primary agent goes by its latest prompt.
  const isStep = said("user", messages).includes("# Your task");
  const latest = messages.findLastIndex((message) => message.role === "user");
  const before = messages.findLastIndex(
    (message, at) => at < latest && ["assistant", "toolResult"].includes(message.role),
  );
  const since = isStep ? messages : messages.slice(before + 1);
  const results = since.filter((message) => message.role === "toolResult");
  return {
    instructions: said("system", messages),
    request: said("user", since),
    results: results.map(({ content, isError, details }) => ({ text: textOf(content), isError, details })),
  };
}
