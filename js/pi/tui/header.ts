// The top of a panel: where the user is, and the result of the last action.
import type { Theme } from "@earendil-works/pi-coding-agent";
import { visibleWidth } from "@earendil-works/pi-tui";
import type { Panel, Screen, Tab } from "../../core/protocol.ts";
import { titled, toned } from "./marks.ts";
import { ScreenPainter } from "./screen.ts";
import { clip, cut, flow, hang, wrap } from "./text.ts";

export function header(theme: Theme, { trail, summary, tabs }: Panel, width: number, isCramped: boolean): string[] {
  const title = breadcrumb(theme, trail, width);
  const lines =
    visibleWidth(`${title}  ${summary}`) <= width || !summary
      ? [`${title}  ${theme.fg("muted", summary)}`]
      : [title, ...clip(wrap(theme.fg("muted", summary), width), isCramped ? 1 : 2, width)];
  return [...lines, ...tabLines(theme, tabs, width)];
}

function breadcrumb(theme: Theme, trail: string[], width: number): string {
  const own = trail.at(-1) ?? "";
  const from = (start: number) => [...(start > 0 ? ["…"] : []), ...trail.slice(start, -1), ""].join(" › ");
  const above = trail.map((_, start) => from(start));
  const fitting = above.find((text) => visibleWidth(text + own) <= width) ?? above.at(-1) ?? "";
  return theme.fg("muted", fitting) + titled(theme, cut(own, width - visibleWidth(fitting)));
}

/** Brackets mark the current tab, for terminals without colour. */
function tabLines(theme: Theme, tabs: Tab[], width: number): string[] {
  const drawn = tabs.map(({ label, isCurrent }) =>
    isCurrent ? titled(theme, `[${label}]`) : theme.fg("muted", ` ${label} `),
  );
  const spaced = flow(drawn, width, " ");
  return spaced.length > 1 ? flow(drawn, width, "") : spaced;
}

export function noticeLines(theme: Theme, notice: Screen, width: number, most: number): string[] {
  const { symbol, text } = toned(theme, notice.tone, notice.title);
  const parts = new ScreenPainter(theme).parts(notice, width - 2).filter(Boolean);
  return clip([...hang(symbol, text, width), ...parts.map((line) => `  ${line}`)], most, width);
}
