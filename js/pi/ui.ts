// The ports for the user: our own components in the terminal, Pi's plain dialogs elsewhere. With no UI, screens are printed.
import { writeFileSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Tone } from "../core/protocol.ts";
import type { PortGroup } from "../core/types.ts";
import { showDialog } from "./tui/dialog.ts";
import { formPorts } from "./tui/form.ts";
import { panelPorts } from "./tui/panels.ts";
import { Picker } from "./tui/picker.ts";
import { Question } from "./tui/question.ts";

export function uiPorts(ctx: ExtensionContext): Omit<PortGroup<"ui">, "ui.card" | "ui.download" | "ui.progress"> {
  const select = async (title: string, options: string[], how: Parameters<typeof ctx.ui.select>[2]) => {
    const index = options.indexOf((await ctx.ui.select(title, options, how)) ?? "");
    return index < 0 ? null : index;
  };
  return {
    ...panelPorts(ctx),
    ...formPorts(ctx),
    "ui.status": ({ key, text }) => ctx.ui.setStatus(key, text ?? undefined),
    "ui.input": async ({ title }, { signal }) => (await ctx.ui.input(title, undefined, { signal })) ?? null,
    "ui.edit": async ({ title, text }) => (await ctx.ui.editor(title, text)) ?? null,
    "ui.show": ({ screen, text }) => tell(ctx, text, screen.tone),
    "ui.pick": (pick, { signal }) => {
      const blocked = { kind: "question", message: pick.title } as const;
      if (ctx.mode === "tui") return showDialog<number>(ctx.ui, { signal, blocked }, (it) => new Picker(it, pick));
      const rows = pick.choices.map((it) => `${it.label}${it.isCurrent ? " ✓" : ""}: ${it.description}`);
      return select(pick.title, rows, { signal });
    },
    "ui.ask": (ask, { signal }) => {
      const blocked = { kind: "permission", message: ask.screen.title } as const;
      if (ctx.mode === "tui") return showDialog<number>(ctx.ui, { signal, blocked }, (it) => new Question(it, ask));
      return select(ask.text, ask.choices, { signal, blockedKind: blocked.kind });
    },
  };
}

export function tell(ctx: ExtensionContext, text: string, tone: Tone): void {
  if (ctx.hasUI) ctx.ui.notify(text, tone);
  else if (ctx.mode === "print" && tone === "info") printResult(text);
  else console.error(text);
}

/** In print mode Pi sends `process.stdout` to stderr, but this is the output that was asked for. */
export function printResult(text: string): void {
  writeFileSync(1, `${text}\n`);
}
