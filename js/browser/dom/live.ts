// Draws the progress of all running calls, and the status texts. Each is hidden while it is empty.

import type { LiveLine, LiveWork } from "../../core/protocol.ts";
import { FRAME_MS } from "../../core/screens.ts";
import type { Ports } from "../../core/types.ts";
import { drawLine } from "./digest.ts";
import { arrange, el, redraw } from "./element.ts";
import { GraphStrip } from "./graph.ts";

export function livePorts(place: Element): Pick<Ports, "ui.progress" | "ui.status"> {
  const lines = el("div", { class: "ch-live", role: "group", "aria-label": "At work" });
  // The lines have clocks, which a screen reader would read out without end.
  const spoken = el("div", { class: "ch-unseen", role: "status" });
  const footer = el("div", { class: "ch-status", role: "status" });
  place.append(lines, spoken, footer);
  const work = new Map<AbortSignal, WorkView>();
  const statuses = new Map<string, string>();
  let timer: ReturnType<typeof setInterval> | undefined;

  const draw = () => {
    const all = [...work.values()];
    arrange(
      lines,
      all.map((view) => view.element),
    );
    for (const view of all) view.draw();
    const headlines = all.map(({ live }) => `${live.headline.line.label} ${live.headline.line.text}`).join(". ");
    redraw(spoken, headlines, () => [headlines]);
    if (all.length > 0) timer ??= setInterval(draw, FRAME_MS);
    else {
      clearInterval(timer);
      timer = undefined;
    }
  };

  return {
    /** The signal identifies the call: it is the same for all of its reports, and fires when it ends. */
    "ui.progress"({ live }, { signal }) {
      if (signal.aborted) return;
      const known = work.get(signal);
      if (known) {
        known.live = live;
        return;
      }
      work.set(signal, new WorkView(live));
      signal.addEventListener("abort", () => work.delete(signal) && draw());
      draw();
    },
    "ui.status"({ key, text }) {
      if (text) statuses.set(key, text);
      else statuses.delete(key);
      const words = [...statuses.values()];
      redraw(footer, words, () => words.map((text) => el("span", {}, text)));
    },
  };
}

/** One call: its headline, its graph if it has one, and a line for each step at work. */
class WorkView {
  readonly #headline = el("div");
  readonly #graph = new GraphStrip();
  readonly #steps = el("div");
  readonly element = el("div", {}, this.#headline, this.#graph.element, this.#steps);
  live: LiveWork;

  constructor(live: LiveWork) {
    this.live = live;
  }

  draw(): void {
    const { graph } = this.live;
    const headline = timed(this.live.headline);
    const steps = this.live.steps.map((step) => ({ ...timed(step), isNested: true }));
    redraw(this.#headline, headline, () => [drawLine(headline)]);
    redraw(this.#steps, steps, () => steps.map(drawLine));
    this.#graph.element.hidden = !graph;
    if (!graph) return;
    // The boxes are low here, and the lines say what their notes would.
    const boxes = graph.boxes.map((box) => ({ ...box, note: "" }));
    this.#graph.update({ ...graph, boxes }).follow(boxes.find((box) => box.mark === "active")?.id);
  }
}

function timed({ line, since }: LiveLine): LiveLine["line"] {
  const seconds = since === null ? 0 : Math.floor((Date.now() - since) / 1000);
  if (seconds < 1) return line;
  const clock = seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return { ...line, figures: [clock, line.figures].filter(Boolean).join(" · ") };
}
