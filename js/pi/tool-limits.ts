// Shows the core each request's tools and each call of the primary agent, while a profile limits them.
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Runtime } from "../core/runtime.ts";
import type { Ports } from "../core/types.ts";
import { withoutTools } from "./declared-tools.ts";

export interface ToolLimits {
  /** Whether a profile limits the tools, as the core said when the prompt started. */
  areInForce: boolean;
  /** The ids of the calls of Chalin's own tools. What they dispatch is a step's or an advisor's, also after they return. */
  readonly ownCalls: Set<string>;
  /** Whether this is the id of such a call, or of one that it has dispatched, at any depth. */
  isWithinOwnCall(id: string): boolean;
}

export function holdToolLimits(
  pi: ExtensionAPI,
  runtime: Runtime,
  ports: (ctx: ExtensionContext) => Partial<Ports>,
): ToolLimits {
  const ownCalls = new Set<string>();
  // Pi gives a nested call the id `<parent id>/<n>`.
  const isOwn = (id: string) => [...ownCalls].some((own) => id === own || id.startsWith(`${own}/`));
  const limits: ToolLimits = { areInForce: false, ownCalls, isWithinOwnCall: isOwn };
  const refusals = async (tools: string[], ctx: ExtensionContext) =>
    new Map(Object.entries(await runtime.call("refusedTools", tools, ports(ctx))));

  pi.on("tool_call", async ({ toolName, toolCallId, parentToolCallId }, ctx) => {
    // Some providers use an id again, and the ids of a script's calls then come again too.
    ownCalls.delete(toolCallId);
    if (!limits.areInForce || (parentToolCallId !== undefined && isOwn(parentToolCallId))) return undefined;
    const reason = (await refusals([toolName], ctx)).get(toolName);
    return reason === undefined ? undefined : { block: true, reason };
  });

  pi.on("turn_end", async (_event, ctx) => {
    if (limits.areInForce) await runtime.call("withdrawTools", null, ports(ctx));
  });

  // A tool can become active after the turn has ended, and this is the last hook that can change a request's tools.
  pi.on("context_with_system", async ({ messages }, ctx) => {
    if (!limits.areInForce) return undefined;
    const declared = messages.flatMap((message) => (message.role === "system" && message.toolsAdded) || []);
    const refused = await refusals([...new Set(declared.map((tool) => tool.name))], ctx);
    return { messages: withoutTools(messages, [...refused.keys()]) };
  });

  return limits;
}
