// The run that the agent of this tab is waiting for, so that a reload can offer to resume it.
import type { AgentEvent } from "@earendil-works/pi-agent-core";
import { recall, remember } from "./stored.ts";

const nameFor = (workspace: string) => `run-in-${workspace}`;

export function trackRun(workspace: string, event: AgentEvent): void {
  const id: unknown = event.type === "tool_execution_update" && event.partialResult?.details?.run?.id;
  if (typeof id === "string") remember(nameFor(workspace), { id }, "sessionStorage");
  if (event.type === "turn_end") forgetRun(workspace);
}

export const unfinishedRun = (workspace: string): string | undefined => recall(nameFor(workspace), "sessionStorage").id;
export const forgetRun = (workspace: string): void => remember(nameFor(workspace), {}, "sessionStorage");
