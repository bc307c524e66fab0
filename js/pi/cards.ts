// Cards are custom entries, which Pi keeps in the session and out of the model's context.
import { type ExtensionAPI, type ExtensionContext, getMarkdownTheme, keyHint } from "@earendil-works/pi-coding-agent";
import { Box, Markdown, Text } from "@earendil-works/pi-tui";
import type { Card } from "../core/protocol.ts";
import { tell } from "./ui.ts";

const ENTRY_TYPE = "chalin-card";

export function showCard(pi: ExtensionAPI, ctx: ExtensionContext, card: Card): void {
  pi.appendEntry(ENTRY_TYPE, card);
  if (ctx.mode !== "tui") tell(ctx, [card.text, card.more, card.diff].filter(Boolean).join("\n\n"), "info");
}

export function registerCards(pi: ExtensionAPI): void {
  pi.registerEntryRenderer<Card>(ENTRY_TYPE, ({ data }, { expanded }, theme) => {
    if (!data) return undefined;
    const box = new Box(1, 1, (text) => theme.bg("customMessageBg", text));
    box.addChild(data.markdown ? new Markdown(data.text, 0, 0, getMarkdownTheme()) : new Text(data.text, 0, 0));
    if (data.more) box.addChild(new Text(expanded ? `\n${data.more}` : keyHint("app.tools.expand", "for more"), 0, 0));
    if (data.diff)
      box.addChild(
        new Text(
          `\n${data.diff
            .trimEnd()
            .split("\n")
            .map((line) => theme.fg(colourOf(line), line))
            .join("\n")}`,
          0,
          0,
        ),
      );
    return box;
  });
}

function colourOf(line: string): "toolDiffAdded" | "toolDiffRemoved" | "toolDiffContext" | "accent" {
  if (/^(diff |@@|Not merged)/.test(line)) return "accent";
  return line.startsWith("+") ? "toolDiffAdded" : line.startsWith("-") ? "toolDiffRemoved" : "toolDiffContext";
}
