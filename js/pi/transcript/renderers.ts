// Pi's renderers for our tools and messages. What they show comes from the core.
import type { ExtensionAPI, Theme, ToolRenderers } from "@earendil-works/pi-coding-agent";
import { Box, type Component } from "@earendil-works/pi-tui";
import type { Manifest } from "../../core/protocol.ts";
import { Runtime } from "../../core/runtime.ts";
import { type Instantiate, messageOf } from "../../core/types.ts";
import { type Digester, DigestView } from "./view.ts";

/** Digests use an instance of their own, made on first use, so that a trap while drawing ends no run. */
export function digester(instantiate: Instantiate): Digester {
  const runtime = new Runtime(instantiate);
  return (shown) => {
    try {
      return runtime.callAtOnce("digest", shown);
    } catch (error) {
      const text = `This cannot be shown: ${JSON.stringify(messageOf(error))}`;
      return {
        heading: null,
        lines: [],
        gist: [],
        sections: [{ heading: "", format: "plain", text, collapsedRows: null }],
      };
    }
  };
}

export function toolRenderers(digest: Digester, tool: string): ToolRenderers {
  return {
    renderCall: (args, theme, { expanded }) =>
      new DigestView(digest, { type: "call", tool, arguments: args ?? null }, theme, expanded),
    renderResult: ({ content, details = null }, { expanded, isPartial }, theme, { isError }) =>
      new DigestView(
        digest,
        { type: "result", tool, text: textOf(content), details, isError, isPartial },
        theme,
        expanded,
      ),
  };
}

export function registerRenderers(pi: ExtensionAPI, digest: Digester, manifest: Manifest): void {
  // A stored session may hold calls of tools that are not offered now.
  pi.registerToolRenderer(
    (tool, next) =>
      next() ?? (manifest.tools.some(({ spec }) => spec.name === tool) ? toolRenderers(digest, tool) : undefined),
  );
  for (const customType of manifest.drawnMessages) {
    pi.registerMessageRenderer(customType, ({ content, details = null }, { expanded, outputPad }, theme) => {
      const view = new DigestView(
        digest,
        { type: "message", customType, text: textOf(content), details },
        theme,
        expanded,
      );
      return boxed(view, theme, outputPad);
    });
  }
}

export function boxed(content: Component, theme: Theme, padding = 1): Component {
  const box = new Box(padding, 1, (text) => theme.bg("customMessageBg", text));
  box.addChild(content);
  return box;
}

function textOf(content: string | readonly { type: string; text?: string }[] = ""): string {
  return typeof content === "string" ? content : content.flatMap((part) => part.text ?? []).join("\n");
}
