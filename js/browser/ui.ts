// The page's ports for the user, with stand-ins for those that others can do the work of.
import type { Card } from "../core/protocol.ts";
import { messageOf, type Port, type PortGroup, type Request } from "../core/types.ts";

export type Ui = Partial<PortGroup<"ui">>;

/** Passed to a port when the host shows something that the core did not request. */
export const UNASKED: Request = { signal: new AbortController().signal, pulse() {} };

export class PageUi {
  readonly ports: Ui & Pick<PortGroup<"ui">, "ui.show" | "ui.card">;

  constructor(ui: Ui) {
    const show: PortGroup<"ui">["ui.show"] =
      ui["ui.show"] ?? (({ screen, text }) => (screen.tone === "info" ? console.info(text) : console.warn(text)));
    const ask = ui["ui.ask"];
    this.ports = {
      "ui.status"() {},
      "ui.pick": ask && pickByAsking(ask),
      ...ui,
      "ui.show": show,
      "ui.card":
        ui["ui.card"] ??
        (({ text: title, more, diff }, request) => {
          const text = [title, more, diff].filter(Boolean).join("\n\n");
          return show({ screen: { title: "", tone: "info", parts: [{ type: "text", text }] }, text }, request);
        }),
    };
  }

  card(card: Partial<Card>): void {
    void this.ports["ui.card"]({ text: "", more: "", diff: "", markdown: false, ...card }, UNASKED);
  }

  readonly failure = (error: unknown): void => {
    const text = messageOf(error);
    void this.ports["ui.show"]({ screen: { title: text, tone: "error", parts: [] }, text }, UNASKED);
  };
}

function pickByAsking(ask: Port<"ui.ask">): Port<"ui.pick"> {
  return ({ title, choices }, request) => {
    const rows = choices.map(({ label, description }) => [label, description].filter(Boolean).join(": "));
    return ask({ screen: { title, tone: "info", parts: [] }, text: title, choices: rows }, request);
  };
}
