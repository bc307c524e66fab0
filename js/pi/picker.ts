// A list with search: a component of its own in the terminal, and Pi's plain dialog elsewhere.
import { DynamicBorder, type ExtensionContext, getSelectListTheme, keyHint } from "@earendil-works/pi-coding-agent";
import { Container, fuzzyFilter, Input, type SelectItem, SelectList, Spacer, Text } from "@earendil-works/pi-tui";
import type { Choice, Pick } from "../core/protocol.ts";

const MOST_ROWS = 10;
/** The frame, the search, the hints and Pi's footer. */
const OTHER_ROWS = 12;
const LAYOUT = { minPrimaryColumnWidth: 12, maxPrimaryColumnWidth: 42 };
const LIST_KEYS = ["tui.select.up", "tui.select.down", "tui.select.confirm", "tui.select.cancel"] as const;

const labelOf = ({ label, isCurrent }: Choice) => (isCurrent ? `${label} ✓` : label);

export async function pick(
  ctx: ExtensionContext,
  { title, choices }: Pick,
  signal: AbortSignal,
): Promise<number | null> {
  if (ctx.mode !== "tui") {
    const rows = choices.map((choice) => `${labelOf(choice)}: ${choice.description}`);
    const index = rows.indexOf((await ctx.ui.select(title, rows, { signal })) ?? "");
    return index < 0 ? null : index;
  }
  const items = choices.map((choice, at) => ({
    value: String(at),
    label: labelOf(choice),
    description: choice.description,
  }));
  return ctx.ui.custom<number | null>((tui, theme, keys, done) => {
    const [frame, search, holder] = [new Container(), new Input(), new Container()];
    const show = (shown: SelectItem[]): SelectList => {
      const next = new SelectList(
        shown,
        Math.max(Math.min(MOST_ROWS, tui.terminal.rows - OTHER_ROWS), 2),
        { ...getSelectListTheme(), noMatch: () => theme.fg("muted", "  Nothing matches") },
        LAYOUT,
      );
      next.onSelect = ({ value }) => done(Number(value));
      next.onCancel = () => done(null);
      holder.clear();
      holder.addChild(next);
      return next;
    };
    let list = show(items);
    list.setSelectedIndex(choices.findIndex((choice) => choice.isCurrent));
    signal.addEventListener("abort", () => done(null));

    const border = () => new DynamicBorder((text) => theme.fg("border", text));
    const hints = [
      theme.fg("muted", "type to search"),
      keyHint("tui.select.confirm", "choose"),
      keyHint("tui.select.cancel", "cancel"),
    ];
    const heading = new Text(theme.fg("accent", theme.bold(title)), 1, 0);
    for (const part of [border(), heading, search, holder, new Spacer(1), new Text(hints.join("  "), 1, 0), border()])
      frame.addChild(part);
    return {
      render: (width) => frame.render(width),
      invalidate: () => frame.invalidate(),
      get focused() {
        return search.focused;
      },
      set focused(value: boolean) {
        search.focused = value;
      },
      handleInput(input: string) {
        if (LIST_KEYS.some((key) => keys.matches(input, key))) {
          list.handleInput(input);
        } else {
          search.handleInput(input);
          list = show(matching(items, search.getValue()));
        }
        tui.requestRender();
      },
    };
  });
}

/** Loosely by name, then by the words of the description, in which almost any letters would match loosely. */
function matching(items: SelectItem[], query: string): SelectItem[] {
  const words = query.toLowerCase().split(/\s+/);
  const described = items.filter((item) => words.every((word) => item.description?.toLowerCase().includes(word)));
  return [...new Set([...fuzzyFilter(items, query, (item) => item.label), ...described])];
}
