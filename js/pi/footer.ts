// Joins the core's status texts into one for the terminal's footer.
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { SetStatus } from "../core/protocol.ts";

const KEY = "chalin";
/** The status key of pi-agent-selector, which custom footers look for. Pi sorts by key, so it follows ours. */
const PROFILE_KEY = "session-agent";

export function footer(): (ctx: ExtensionContext, status: SetStatus) => void {
  const texts = new Map<string, string | null>();
  return ({ ui, mode }, { key, text }) => {
    // RPC clients get each status under its own key.
    if (mode !== "tui" || key === PROFILE_KEY) ui.setStatus(key, text ?? undefined);
    if (mode !== "tui") return;
    texts.set(key, text);
    const own = [...texts].flatMap(([name, said]) => (name !== PROFILE_KEY && said) || []).join(" · ");
    ui.setStatus(KEY, own ? `${own}${texts.get(PROFILE_KEY) ? " ·" : ""}` : undefined);
  };
}
