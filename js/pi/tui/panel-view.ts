// Draws the current panel and turns keys into gestures.
import type { Theme } from "@earendil-works/pi-coding-agent";
import { BasePanelView } from "../../core/panels/view.ts";
import type { Gesture, Panel } from "../../core/protocol.ts";
import type { PanelBody } from "./body.ts";
import { header, noticeLines } from "./header.ts";
import { hints, isCancel, isClose, tabStep } from "./keys.ts";
import { ListBody } from "./list-body.ts";
import { PageBody } from "./page-body.ts";
import { clamp, filled, flow } from "./text.ts";

/** A panel with fewer rows has no blank lines. */
const ROOMY_FROM = 16;
const TALLEST_NOTICE = 6;

export class PanelView extends BasePanelView<PanelBody> {
  isFocused = true;
  readonly #theme: Theme;

  constructor(theme: Theme) {
    super();
    this.#theme = theme;
  }

  show(panel: Panel): void {
    const Body = panel.body.type === "list" ? ListBody : PageBody;
    this.enter(panel, () => new Body(this.#theme)).update(panel);
  }

  press(input: string): Gesture | undefined {
    if (isClose(input)) return { type: "close" };
    const used = this.current?.body.handleInput(input);
    if (used) return used === true ? undefined : used;
    if (isCancel(input)) return { type: "back" };
    return this.tabGesture(tabStep(input));
  }

  scroll(lines: number): void {
    this.current?.body.scroll(lines);
  }

  render(width: number, height: number, isBusy = false): string[] {
    const theme = this.#theme;
    const working = theme.fg("muted", "Working…");
    if (!this.current) return [working];
    const { panel, body } = this.current;
    if (body instanceof ListBody) body.search.focused = this.isFocused;
    const isRoomy = height >= ROOMY_FROM;
    const leave = hints.cancel(panel.trail.length > 1 ? "back" : "close");
    const { now, most } = body.hints(panel.tabs.length > 1 ? [hints.tab("switch"), leave] : [leave]);
    const keys = flow(now, width);
    const spare = Math.max(flow(most, width).length - keys.length, 0);
    const foot = [...filled([], spare + (isRoomy ? 1 : 0)), ...keys];
    const head = header(theme, panel, width, !isRoomy);
    const room = height - head.length - foot.length - 1;
    const notice = panel.notice ? noticeLines(theme, panel.notice, width, clamp(room >> 1, 1, TALLEST_NOTICE)) : [];
    const status = isBusy ? working : body.status(width);
    return [...head, ...notice, status, ...body.render(width, Math.max(room - notice.length, 1)), ...foot];
  }

  invalidate(): void {
    for (const body of this.bodies) body.invalidate();
  }
}
