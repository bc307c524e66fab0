// The progress of one call that is not a tool's. While it shows, Pi's interrupt key stops the call.
import { randomUUID } from "node:crypto";
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { getKeybindings, isKeyRelease, isKeyRepeat } from "@earendil-works/pi-tui";
import type { Ports } from "../core/types.ts";
import type { LiveWidget } from "./live-widget.ts";

export interface CallProgress {
  show: Ports["ui.progress"];
  interrupted: AbortSignal;
  close(): void;
}

export function callProgress({ ui, mode }: ExtensionContext, live: LiveWidget, heedsKey: () => boolean): CallProgress {
  const controller = new AbortController();
  const key = `chalin-${randomUUID()}`;
  const call = Symbol();
  let stopListening: (() => void) | undefined;
  return {
    interrupted: controller.signal,
    show(progress) {
      // An RPC client gets lines of text, in a widget for each call.
      if (mode === "tui") live.show(ui, call, progress.live);
      else ui.setWidget(key, progress.text.split("\n"));
      stopListening ??= ui.onTerminalInput((input) => {
        // The press that closed a dialog is followed by its repeats and its release.
        if (!getKeybindings().matches(input, "app.interrupt") || isKeyRelease(input) || isKeyRepeat(input)) return;
        // While something is being typed, the key closes its completions.
        if (heedsKey() && live.editorHasFocus && !ui.getEditorText()) controller.abort();
        return undefined;
      });
    },
    close() {
      stopListening?.();
      if (mode === "tui") live.remove(ui, call);
      else if (stopListening) ui.setWidget(key, undefined);
    },
  };
}
