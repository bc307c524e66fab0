// The page's ports for the user, with stand-ins for those that others can do the work of.
import type { Card, Digested, DigestSection } from "../core/protocol.ts";
import { messageOf, type Port, type PortGroup, type Request } from "../core/types.ts";

/** The card of a message in the conversation has its digest too, which can be drawn in place of the texts. */
export type PageCard = Card & { digest?: Digested };

export type Ui = Partial<PortGroup<"ui">>;

/** Passed to a port when the host shows something that the core did not request. */
export const UNASKED: Request = { signal: new AbortController().signal, pulse() {} };

const joined = (parts: string[], between = "\n\n") => parts.filter(Boolean).join(between);
const wordsOf = ({ heading, text }: DigestSection) => joined([heading, text], "\n");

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
          const text = joined([title, more, diff]);
          return show({ screen: { title: "", tone: "info", parts: [{ type: "text", text }] }, text }, request);
        }),
    };
  }

  card(card: Partial<PageCard>): void {
    void this.ports["ui.card"]({ text: "", more: "", diff: "", markdown: false, ...card }, UNASKED);
  }

  digest(digest: Digested): void {
    const { heading, lines, gist, sections } = digest;
    const rows = [heading ?? [], lines, gist].flat().map((it) => joined([it.label, it.text, it.figures], " "));
    const words = (isClosed: boolean) => sections.filter((it) => (it.collapsedRows === 0) === isClosed).map(wordsOf);
    this.card({ text: joined([rows.join("\n"), ...words(false)]), more: joined(words(true)), digest });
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
