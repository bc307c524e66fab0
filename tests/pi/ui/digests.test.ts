import assert from "node:assert/strict";
import { test } from "node:test";
import { stripVTControlCharacters as plain } from "node:util";
import { initTheme } from "@earendil-works/pi-coding-agent";
import { getKeybindings, KeybindingsManager, setKeybindings, visibleWidth } from "@earendil-works/pi-tui";
import { footer } from "../../../js/pi/footer.ts";
import { LiveWidget } from "../../../js/pi/live-widget.ts";
import { loadModule } from "../../../js/pi/module.ts";
import { callProgress } from "../../../js/pi/progress.ts";
import { digester } from "../../../js/pi/transcript/renderers.ts";
import { DigestView } from "../../../js/pi/transcript/view.ts";

initTheme("dark");
setKeybindings(
  new KeybindingsManager({ "app.tools.expand": { defaultKeys: "ctrl+o" }, "app.interrupt": { defaultKeys: "escape" } }),
);
const theme = { fg: (_, text) => `\x1b[36m${text}\x1b[39m`, bold: (text) => `\x1b[1m${text}\x1b[22m` };
const digest = digester((await loadModule()).instantiate);
const draw = (shown, width, expanded = false) => new DigestView(digest, shown, theme, expanded).render(width);
const result = (tool, text, details, more = {}) => ({
  type: "result",
  tool,
  text,
  details,
  isError: false,
  isPartial: false,
  ...more,
});

const NASTY = `\x1b]0;title\x07\x1b[2J\t${"日本語のテキスト👩‍👩‍👧 ".repeat(30)}\nEND`;
const seat = (persona, verdict) => ({ persona, verdict, model: "p/m", status: "ok", text: `${persona} says ${NASTY}` });
const run = { id: "r", status: "failed", steps: [{ agent: NASTY, status: "failed", error: NASTY }] };
const council = { mode: "council", members: [seat("architect", "proceed"), seat("critic", "stop")] };
const EVERYTHING = [
  { type: "call", tool: "chalin_route", arguments: { task: NASTY, background: true, steps: [{ task: NASTY }] } },
  { type: "call", tool: "chalin_web_search", arguments: { urls: [NASTY] } },
  result("chalin_route", NASTY, { run }),
  result("chalin_route", NASTY, null, { isError: true }),
  result("consult", NASTY, council),
  result("consult", NASTY, { mode: "solo", advisorModel: NASTY }),
  result("chalin_memory_search", NASTY, { results: [{ record: { content: NASTY } }] }),
  result("chalin_web_search", NASTY, { sources: [{ title: NASTY }], warnings: [NASTY] }),
  result("chalin_interview", NASTY, { interview: { status: "answered", answers: [{ answer: NASTY }] } }),
  { type: "message", customType: "chalin-memory", text: `- [id, fact] ${NASTY}`, details: null },
  { type: "message", customType: "chalin-runs", text: NASTY, details: null },
  { type: "message", customType: "chalin", text: NASTY, details: { run } },
  { type: "card", card: { text: "Title", more: NASTY } },
];

test("everything fits its width, is short collapsed and whole expanded, and passes no escape on", () => {
  for (const shown of EVERYTHING) {
    for (const width of [20, 48, 78, 158]) {
      const [collapsed, expanded] = [draw(shown, width), draw(shown, width, true)];
      for (const row of [...collapsed, ...expanded]) {
        assert.ok(visibleWidth(row) <= width, row);
        assert.ok(!["\x1b]0", "\x1b[2J", "\x07", "\t", "\n"].some((escaped) => row.includes(escaped)), row);
      }
      assert.ok(collapsed.length <= 6, collapsed.join("\n"));
      assert.match(expanded.join(""), /END/);
    }
  }
});

test("a council reads without colour", () => {
  assert.deepEqual(draw(result("consult", "Text", council), 78).map(plain), [
    "! split: 1 proceed, 1 stop",
    "  architect: proceed · critic: stop (ctrl+o to expand)",
  ]);
});

test("a call is one line while its arguments stream, even with half an emoji", () => {
  for (const args of [null, {}, { task: "Fix \ud83d" }, { task: "Fix", steps: [{}] }]) {
    const rows = draw({ type: "call", tool: "chalin_route", arguments: args }, 48);
    assert.match(plain(rows.join("\n")), /^route( Fix.*)?$/);
  }
});

test("calls share one widget, which goes with the last, and only a fresh Esc in the editor stops one", () => {
  const [widgets, listeners] = [new Map(), new Set()];
  let focused = { getText() {} };
  const tui = { requestRender() {}, getFocusedComponent: () => focused };
  const ui = {
    setWidget: (key, make) => (make ? widgets.set(key, make(tui, theme)) : widgets.delete(key)),
    onTerminalInput: (listener) => listeners.add(listener) && (() => listeners.delete(listener)),
    getEditorText: () => "",
  };
  const press = (input) => [...listeners].map((listener) => listener(input));
  const live = new LiveWidget(digest);
  const [first, second] = [true, false].map((heeds) => callProgress({ ui, mode: "tui" }, live, () => heeds));
  const line = {
    mark: "active",
    label: "route",
    text: "日本語".repeat(40),
    figures: "$1",
    wraps: false,
    isNested: false,
  };
  for (const call of [first, second]) call.show({ live: { headline: { line, since: null }, steps: [] } });
  assert.equal(widgets.size, 1);
  assert.match(plain(widgets.get("chalin").render(50)[0]), /^ ● route 日本語.*… · \$1$/);

  assert.ok(getKeybindings().matches("\x1b", "app.interrupt"));
  press("\x1b[27;1:3u");
  const editor = focused;
  focused = {};
  press("\x1b");
  assert.equal(first.interrupted.aborted, false);
  focused = editor;
  press("\x1b");
  assert.deepEqual([first.interrupted.aborted, second.interrupted.aborted], [true, false]);

  first.close();
  assert.equal(widgets.size, 1);
  second.close();
  assert.deepEqual([widgets.size, listeners.size], [0, 0]);
});

test("the footer is one status beside the profile's, and empty when there is nothing to say", () => {
  const [shown, set] = [{}, footer()];
  const ctx = { mode: "tui", ui: { setStatus: (key, text) => Object.assign(shown, { [key]: text }) } };
  set(ctx, { key: "chalin-mode", text: "mode: plan" });
  set(ctx, { key: "chalin", text: "memory: embedding" });
  set(ctx, { key: "session-agent", text: "agent: a" });
  assert.deepEqual(shown, { chalin: "mode: plan · memory: embedding ·", "session-agent": "agent: a" });
  for (const key of ["chalin-mode", "chalin", "session-agent"]) set(ctx, { key, text: null });
  assert.deepEqual(Object.values(shown).filter(Boolean), []);
});
