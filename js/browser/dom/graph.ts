// Draws a graph of boxes and arrows that the core has laid out. The style sheet stretches it to its room.
import type { Graph, GraphBox } from "../../core/protocol.ts";
import { arrange, type Child, el, redraw, setAttributes } from "./element.ts";
import { drawMark } from "./marks.ts";

const SVG = "http://www.w3.org/2000/svg";

/** Draws into `canvas`. A box stays the same element from one update to the next, and so keeps a click in progress. */
export class GraphDrawing {
  readonly canvas: HTMLElement;
  readonly #makeBox: (id: string) => HTMLElement;
  readonly #isSideways: boolean;
  readonly #arrows = document.createElementNS(SVG, "svg");
  #boxes = new Map<string, HTMLElement>();

  /** `makeBox` gives an element whose last child takes the box's words. */
  constructor(role: string, makeBox: (id: string) => HTMLElement, isSideways = false) {
    this.canvas = el("div", { class: isSideways ? "ch-graph ch-sideways" : "ch-graph", role });
    this.#makeBox = makeBox;
    this.#isSideways = isSideways;
  }

  box(id: string | undefined): HTMLElement | undefined {
    return id === undefined ? undefined : this.#boxes.get(id);
  }

  update({ width, height, boxWidth, boxHeight, boxes, arrows }: Graph): void {
    const turned = (x: number, y: number): [number, number] => (this.#isSideways ? [y, x] : [x, y]);
    const size = turned(width, height);
    setPair(this.canvas, ["--w", "--h"], size);
    setPair(this.canvas, ["--box-w", "--box-h"], turned(boxWidth, boxHeight));
    setAttributes(this.#arrows, { viewBox: `0 0 ${size.join(" ")}`, preserveAspectRatio: "none", "aria-hidden": true });
    redraw(this.#arrows, arrows, () =>
      arrows.map(({ kind, path }) => {
        const element = document.createElementNS(SVG, "path");
        const transform = this.#isSideways ? "matrix(0 1 1 0 0 0)" : undefined;
        setAttributes(element, { class: `ch-${kind}`, d: path, transform });
        return element;
      }),
    );
    const place = (box: GraphBox): [string, HTMLElement] => {
      const element = this.#boxes.get(box.id) ?? this.#makeBox(box.id);
      element.classList.add("ch-box");
      element.classList.toggle("ch-led-to", box.isLedTo);
      element.classList.toggle("ch-returned-to", box.isReturnedTo);
      setAttributes(element, { "data-mark": box.mark, title: [box.label, box.state, box.note].join("\n").trim() });
      setPair(element, ["--x", "--y"], turned(box.x, box.y));
      if (element.lastElementChild) redraw(element.lastElementChild, box, () => drawWords(box));
      return [box.id, element];
    };
    this.#boxes = new Map(boxes.map(place));
    arrange(this.canvas, [this.#arrows, ...this.#boxes.values()]);
  }
}

/** A graph to look at, from left to right so that a long run takes no more height than a short one. */
export class GraphStrip {
  readonly #drawing = new GraphDrawing("list", () => el("div", { role: "listitem" }, el("span")), true);
  readonly element = el("div", { class: "ch-strip", role: "group", "aria-label": "Steps", tabindex: 0 });
  #followed: string | undefined;

  constructor() {
    this.element.append(this.#drawing.canvas);
  }

  update(graph: Graph): this {
    this.#drawing.update(graph);
    return this;
  }

  /** Scrolls to a box once, so that the user can scroll away from it. */
  follow(id: string | undefined): void {
    const box = this.#drawing.box(id);
    if (!box || id === this.#followed) return;
    this.#followed = id;
    this.element.scrollLeft = box.offsetLeft - (this.element.clientWidth - box.offsetWidth) / 2;
  }
}

function setPair(element: HTMLElement, names: [string, string], values: [number, number]): void {
  for (const [at, name] of names.entries()) element.style.setProperty(name, String(values[at]));
}

function drawWords({ mark, label, state, note, links }: GraphBox): Child[] {
  return [
    el("b", {}, drawMark(mark), label),
    el("span", {}, state),
    note && el("span", { class: "ch-muted" }, note),
    links && el("span", { class: "ch-unseen" }, links),
  ];
}
