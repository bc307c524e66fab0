// The ports for the user, on Pi's dialogs. With no UI, screens are printed.
import { writeFileSync } from "node:fs";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Tone } from "../core/protocol.ts";
import type { Ports } from "../core/types.ts";

export function uiPorts(ctx: ExtensionContext): Pick<Ports, "ui.show" | "ui.ask"> {
  return {
    "ui.show": ({ screen, text }) => tell(ctx, text, screen.tone),
    "ui.ask": async ({ text, choices }, { signal }) => {
      const choice = await ctx.ui.select(text, choices, { signal, blockedKind: "permission" });
      const index = choices.indexOf(choice ?? "");
      return index < 0 ? null : index;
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
