// The ports for the user, drawn in a web page. It draws any screen or panel, and knows none of them.
import type { PortGroup } from "../../core/types.ts";
import { drawCard } from "./digest.ts";
import { el } from "./element.ts";
import { formPorts } from "./form.ts";
import { livePorts } from "./live.ts";
import { panelPorts } from "./panels.ts";
import { questionPorts } from "./questions.ts";
import { drawScreen } from "./screen.ts";
import { adoptStyles } from "./styles.ts";

export { drawDigest } from "./digest.ts";
export { drawMarkdown } from "./markdown.ts";

export interface DomUiOptions {
  /** Where messages and cards are appended, such as the page's conversation. By default, a log in the element. */
  log?: HTMLElement;
  /** Makes the commands that a message suggests clickable. They may hold placeholders, such as `<agent>`. */
  onCommand?(command: string): void;
}

/** Draws Chalin's screens in `element`, which must be in the page. Dialogs and panels open above the page. */
export function domUi(element: HTMLElement, options: DomUiOptions = {}): PortGroup<"ui"> {
  const log = options.log ?? element.appendChild(el("div", { class: "ch-log", role: "log", "aria-label": "Chalin" }));
  for (const root of [element, log]) {
    root.classList.add("chalin");
    adoptStyles(root);
  }
  return {
    ...livePorts(element),
    ...questionPorts(element),
    ...formPorts(element),
    ...panelPorts(element),
    "ui.show": ({ screen }) =>
      log.append(el("article", { class: `ch-card ch-${screen.tone}` }, drawScreen(screen, options.onCommand))),
    "ui.download"({ name, mediaType, text }) {
      // The link stays, for a browser that starts no download without a click.
      const link = el("a", { class: "ch-link ch-download", download: name }, `Download ${name}`);
      link.href = URL.createObjectURL(new Blob([text], { type: mediaType }));
      log.append(el("article", { class: "ch-card" }, link));
      link.click();
    },
    "ui.card": (card) => log.append(el("article", { class: "ch-card" }, drawCard(card))),
  };
}
