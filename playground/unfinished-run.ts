// The run that the agent of this tab is waiting for, so that a reload can offer to resume it.
import type { AgentEvent } from "@earendil-works/pi-agent-core";
import { recall, remember } from "./stored.ts";

const nameFor = (workspace: string) => `run-in-${workspace}`;

export function trackRun(workspace: string, event: AgentEvent): void {
  const id: unknown = event.type === "tool_execution_update" && event.partialResult?.details?.run?.id;
  if (typeof id === "string") remember(nameFor(workspace), { id }, "sessionStorage");
  if (event.type === "turn_end") remember(nameFor(workspace), {}, "sessionStorage");
}

/** Gives the run's id once. */
export function takeUnfinishedRun(workspace: string): string | undefined {
  const { id } = recall(nameFor(workspace), "sessionStorage");
  remember(nameFor(workspace), {}, "sessionStorage");
  return id;
}
