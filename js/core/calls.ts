// How every host starts a call into the core, runs one of its tools, and serves its requests for background calls.
import type { CallTable, ToolResult } from "./protocol.ts";
import type { CallName, Port, Ports } from "./types.ts";

export type CallInput<Name extends CallName> = CallTable[Name]["input"];
export type CallOutput<Name extends CallName> = CallTable[Name]["output"];

/** The core, beside the host or in a worker. */
export interface Core {
  call<Name extends CallName>(
    name: Name,
    input: CallInput<Name>,
    ports: Partial<Ports>,
    signal?: AbortSignal,
  ): Promise<CallOutput<Name>>;
}

export interface CallOptions {
  /** Makes the ports of this call. `ended` fires when the call has ended. */
  ports(ended: AbortSignal): Partial<Ports>;
  /** Cancels the call, which still gives its result. */
  signal?: AbortSignal;
}

/** A result or a progress report, in the format of Pi's agent loop. */
interface AgentOutput {
  content: { type: "text"; text: string }[];
  details: ToolResult["details"];
}

/** Every `ui.progress` request of the call gets the same signal, which fires when the call ends. */
export async function runCall<Name extends CallName>(
  core: Core,
  name: Name,
  input: CallInput<Name>,
  options: CallOptions,
): Promise<CallOutput<Name>> {
  const end = new AbortController();
  try {
    const ports = options.ports(end.signal);
    const show = ports["ui.progress"];
    const showProgress: typeof show = show && ((progress, { pulse }) => show(progress, { signal: end.signal, pulse }));
    return await core.call(name, input, { ...ports, "ui.progress": showProgress }, options.signal);
  } finally {
    end.abort();
  }
}

/**
 * Runs one of the core's tools for Pi's agent loop. Progress goes to `onUpdate` as well as to its port.
 * A call that detaches itself gives its result early, and goes on out of reach of `signal`.
 */
export async function runAgentTool(
  core: Core,
  call: CallInput<"tool">,
  options: CallOptions & { onUpdate?(update: AgentOutput): void },
): Promise<AgentOutput & Omit<ToolResult, "text">> {
  const cancel = new AbortController();
  const early = Promise.withResolvers<ToolResult>();
  let isDetached = false;
  const passOnAbort = () => isDetached || cancel.abort();
  if (options.signal?.aborted) passOnAbort();
  options.signal?.addEventListener("abort", passOnAbort);
  const running = runCall(core, "tool", call, {
    signal: cancel.signal,
    ports(ended) {
      const ports = options.ports(ended);
      const showProgress: Port<"ui.progress"> = (progress, request) => {
        const update: AgentOutput = { content: [{ type: "text", text: progress.text }], details: progress.details };
        if (!isDetached) options.onUpdate?.(update);
        return ports["ui.progress"]?.(progress, request);
      };
      const detach: Port<"calls.detach"> = ({ result }) => {
        isDetached = true;
        early.resolve(result);
      };
      return { ...ports, "ui.progress": showProgress, "calls.detach": detach };
    },
  }).finally(() => options.signal?.removeEventListener("abort", passOnAbort));
  const { text, ...result } = await Promise.race([running, early.promise]);
  return { content: [{ type: "text", text }], ...result };
}

/** Serves `calls.start`. It replies once the call has begun, so a later failure goes to `onFailure`. */
export function backgroundCallPort(
  start: (name: CallName, isInterruptible: boolean) => Promise<unknown>,
  onFailure: (error: unknown) => void,
): Port<"calls.start"> {
  return ({ name, interruptible }) => void start(name as CallName, interruptible).catch(onFailure);
}
