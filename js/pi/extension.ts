// The Pi extension: registers what the core declares, and passes Pi's calls and events on to it.
import {
  type BuildSystemPromptOptions,
  type ExtensionAPI,
  type ExtensionContext,
  hasTrustRequiringProjectResources,
  type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { backgroundCallPort, type CallInput, type CallOutput, runAgentTool, runCall } from "../core/calls.ts";
import type { Manifest, PromptMessage } from "../core/protocol.ts";
import { Runtime } from "../core/runtime.ts";
import { type CallName, messageOf, type Ports } from "../core/types.ts";
import { registerCards, showCard } from "./cards.ts";
import { watchChanges } from "./checkpoints.ts";
import { databasePorts } from "./database.ts";
import { Dispatch } from "./dispatch.ts";
import { filePorts } from "./files.ts";
import { footer } from "./footer.ts";
import { declareLate } from "./late-declarations.ts";
import { LentTools } from "./lent-tools.ts";
import { LiveWidget } from "./live-widget.ts";
import { modelPorts } from "./models.ts";
import { loadModule, type Module, readManifest } from "./module.ts";
import { offeredTools } from "./offered-tools.ts";
import { otherExtensions, withProviderHooks } from "./other-extensions.ts";
import { primaryPorts, render, renderPort } from "./primary.ts";
import { callProgress } from "./progress.ts";
import { finishedTurn, ownSource, type SessionNotes, sessionPorts } from "./session.ts";
import { loadFailure, StartUp } from "./start-up.ts";
import { type CallScope, type StepToolHost, stepToolPorts } from "./step-tools.ts";
import { systemPorts } from "./system.ts";
import { holdToolLimits } from "./tool-limits.ts";
import { digester, registerRenderers } from "./transcript/renderers.ts";
import { tell, uiPorts } from "./ui.ts";
import { webPorts } from "./web.ts";

/** The interrupt key is ignored this long after a dialog closes, so that one press too many stops no run. */
const KEY_GRACE_MS = 500;

export async function start(pi: ExtensionAPI): Promise<void> {
  try {
    const manifest = readManifest();
    if (manifest) attach(pi, manifest, await loadModule());
  } catch (error) {
    // Throwing here would keep Pi from starting.
    pi.on("session_start", (_event, ctx) => tell(ctx, loadFailure(error), "error"));
  }
}

function attach(pi: ExtensionAPI, manifest: Manifest, { compiled, instantiate }: Module): void {
  const startUp = new StartUp(compiled);
  const runtime = new Runtime(instantiate);
  const digest = digester(instantiate);
  const notes: SessionNotes = { prompt: {}, cwdNeededDecision: false };
  let sessionContext: ExtensionContext | undefined;
  let startingOptions: BuildSystemPromptOptions | undefined;
  let earlyRendering: string | undefined;
  let startingNotice: PromptMessage | null = null;
  let dialogClosesAt = 0;
  const live = new LiveWidget(digest, () => {
    const ctx = sessionContext;
    const command = { name: "chalin", arguments: "background" };
    if (ctx) runtime.call("command", command, ports(ctx)).catch((error) => tell(ctx, messageOf(error), "error"));
  });
  const setStatus = footer();
  const toolLimits = holdToolLimits(pi, runtime, ports);
  const lent = new LentTools(pi);
  // Other extensions change only with a reload, which attaches Chalin anew.
  let providerHooks: Promise<string[]> | undefined;
  const stepTools: StepToolHost = {
    pi,
    registry: lent.ofPrimary,
    dispatch: new Dispatch(pi, lent),
    declare: (spec) => lent.declare(spec),
    isOwnTool: (name) => lent.isOnlyForSteps(name) || offered.has(name),
    otherExtensions: (ctx) => otherExtensions(pi, ctx, ownSource(pi, manifest)),
    providerHooks(ctx) {
      providerHooks ??= withProviderHooks(pi, ctx, ownSource(pi, manifest));
      return providerHooks;
    },
  };

  function mend(name: string, args: unknown): unknown {
    try {
      return runtime.callAtOnce("mendArguments", { name, arguments: args ?? null });
    } catch {
      // Arguments that the core cannot even read are left to Pi's check, which names the fault.
      return args;
    }
  }

  function executor(name: string): ToolDefinition["execute"] {
    return async (id, args, signal, onUpdate, ctx) => {
      toolLimits.ownCalls.add(id);
      const { ui, mode } = ctx;
      const widgetKey = Symbol();
      const showProgress: Ports["ui.progress"] = (progress) => {
        if (mode === "tui") live.show(ui, widgetKey, progress.live);
      };
      const callPorts = (ended: AbortSignal) => {
        // A run that is sent to the background ends long after its result.
        ended.addEventListener("abort", () => live.remove(ui, widgetKey));
        return ports(ctx, showProgress, { parent: { id, ctx }, ended });
      };
      return runAgentTool(runtime, { name, arguments: args }, { ports: callPorts, signal, onUpdate });
    };
  }

  const offered = offeredTools(pi, lent, { digest, mend, executor, isWithinOwnCall: toolLimits.isWithinOwnCall });
  const lateDeclarations = declareLate(pi, () => offered.undeclared);

  function ports(
    ctx: ExtensionContext,
    progress: Ports["ui.progress"] = () => {},
    scope: CallScope = {},
  ): Omit<Ports, "calls.detach" | "files.loaded" | "models.probe" | "primary.runCall" | "ui.download"> {
    return {
      ...systemPorts,
      ...webPorts,
      ...filePorts,
      ...databasePorts,
      ...sessionPorts(pi, ctx, manifest, notes),
      ...modelPorts(pi, ctx),
      ...primaryPorts(pi, lent.ofPrimary, ctx),
      ...stepToolPorts(stepTools, ctx, scope),
      ...uiPorts(ctx),
      "ui.card": (card) => showCard(pi, ctx, card),
      "ui.status": (status) => setStatus(ctx, status),
      "ui.progress": progress,
      "events.emit": ({ channel, data }) => pi.events.emit(channel, data),
      "tools.offer": offered.port,
      "calls.start": backgroundCallPort(
        (name, interruptible) => callWithProgress(name, null, ctx, { interruptible, parent: scope.parent }),
        (error) => tell(ctx, messageOf(error), "error"),
      ),
    };
  }

  /** Outside a tool call Pi offers no progress line, and often no abort signal, so both are made here. */
  async function callWithProgress<Name extends CallName>(
    name: Name,
    input: CallInput<Name>,
    ctx: ExtensionContext,
    { signal, interruptible = true, parent }: { signal?: AbortSignal; interruptible?: boolean } & CallScope = {},
  ): Promise<CallOutput<Name>> {
    let isDetached = false;
    const detach = () => {
      isDetached = true;
    };
    const widget = callProgress(
      ctx,
      live,
      () => interruptible && !isDetached && Date.now() > dialogClosesAt + KEY_GRACE_MS,
    );
    try {
      return await runCall(runtime, name, input, {
        ports: (ended) => ({ ...ports(ctx, widget.show, { parent, ended }), "calls.detach": detach }),
        signal: signal ? AbortSignal.any([signal, widget.interrupted]) : widget.interrupted,
      });
    } finally {
      widget.close();
    }
  }

  registerCards(pi, digest);
  registerRenderers(pi, digest, manifest);
  for (const { name, description } of manifest.flags) pi.registerFlag(name, { description, type: "string" });
  for (const { name, description } of manifest.commands) {
    pi.registerCommand(name, {
      description,
      handler: async (args, ctx) => {
        const failure = await startUp.failure();
        if (failure) return tell(ctx, failure, "error");
        notes.prompt = ctx.getSystemPromptOptions();
        await callWithProgress("command", { name, arguments: args }, ctx);
      },
      getArgumentCompletions: async (args) =>
        sessionContext && !(await startUp.failure())
          ? runtime.call("complete", { name, arguments: args }, ports(sessionContext)).catch(() => null)
          : null,
    });
  }

  pi.on("session_start", async ({ reason }, ctx) => {
    sessionContext = ctx;
    notes.cwdNeededDecision = hasTrustRequiringProjectResources(ctx.cwd);
    startUp.schedule(ctx, {
      open: async () => void (await runtime.call("sessionStart", { reason }, ports(ctx))),
      withdraw: () => offered.port({ tools: [] }),
    });
    const isAwaitedByUser = reason === "startup" && (ctx.mode === "tui" || ctx.mode === "rpc");
    if (!isAwaitedByUser) return void (await startUp.failure());
    // Another extension may limit the active tools next, and tools that came after that would escape its limit.
    const taken = new Set(pi.getAllTools().map((tool) => tool.name));
    offered.port({ tools: manifest.tools.filter((tool) => !taken.has(tool.spec.name)) });
  });

  pi.on("session_tree", async (_event, ctx) => {
    if (!(await startUp.failure())) await runtime.call("branchChange", null, ports(ctx));
  });

  watchChanges(pi, { runtime, startUp, ports, isWithinOwnCall: toolLimits.isWithinOwnCall });

  pi.on("before_agent_start", async (event, ctx) => {
    if (await startUp.failure()) return undefined;
    const options = event.systemPromptOptions;
    notes.prompt = { ...options };
    startingOptions = options;
    const start = {
      prompt: event.messageType === "user" ? event.prompt : null,
      forcedPrompt: options.forceSystemPrompt ?? null,
    };
    const withRenderer = { ...ports(ctx), ...renderPort(ctx, options) };
    const { base, sections, systemPrompt, message, notice, limitsTools } = await runtime.call(
      "promptStart",
      start,
      withRenderer,
      ctx.signal,
    );
    startingNotice = notice;
    toolLimits.areInForce = limitsTools;
    Object.assign(options.sections, sections);
    // A mode's base is sent as a forced prompt. Pi would record it otherwise, and some models keep it after the mode.
    earlyRendering = base !== null && systemPrompt === null ? render(ctx, options, { base, sections }) : undefined;
    return {
      systemPrompt: systemPrompt ?? earlyRendering,
      message: message ? { ...message, display: true } : undefined,
    };
  });

  // A handler can add one message only.
  pi.on("before_agent_start", () => {
    const notice = startingNotice;
    startingNotice = null;
    return notice ? { message: { ...notice, display: true } } : undefined;
  });

  // Pi goes on using the options that it showed before the start, so the prompt can still be changed here.
  pi.on("agent_start", async (_event, ctx) => {
    const options = startingOptions;
    startingOptions = undefined;
    if (!options) return;
    const run = {
      systemPrompt: ctx.getSystemPrompt(),
      isForced: options.forceSystemPrompt !== undefined,
      earlyRendering,
    };
    const prompt = await runtime.call("runStart", run, { ...ports(ctx), ...renderPort(ctx, options) });
    options.forceSystemPrompt = prompt ?? options.forceSystemPrompt;
    lateDeclarations.isPromptForced = options.forceSystemPrompt !== undefined;
  });

  pi.on("input", async ({ text, source, streamingBehavior }, ctx) => {
    if ((await startUp.failure()) || source === "extension") return { action: "continue" };
    const { handled } = await callWithProgress("input", { text, isFollowUp: streamingBehavior === "followUp" }, ctx);
    return { action: handled ? "handled" : "continue" };
  });

  pi.on("turn_end", async (event, ctx) => {
    if (await startUp.failure()) return;
    await callWithProgress("turnEnd", finishedTurn(event, ctx), ctx, { signal: ctx.signal });
  });

  pi.on("agent_before_settle", async ({ outcome, context }, ctx) => {
    if (await startUp.failure()) return undefined;
    const settling = { completed: outcome === "completed", hasUnanswered: context.canContinue };
    return (await runtime.call("settling", settling, ports(ctx))) ? { continue: true } : undefined;
  });

  // A dialog may come while the session is being opened, so it cannot wait for that.
  const onDialog = async (open: boolean) => {
    dialogClosesAt = open ? Number.POSITIVE_INFINITY : Date.now();
    if (await startUp.hasModule()) await runtime.call("dialog", { open }, {});
  };
  pi.on("ui_prompt_start", () => onDialog(true));
  pi.on("ui_prompt_end", () => onDialog(false));
  pi.on("session_shutdown", async () => {
    if (!(await startUp.end())) return;
    await Promise.allSettled([runtime.call("sessionEnd", null, {}), runtime.close()]);
  });
}
