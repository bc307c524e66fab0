// The terminal's components, without a terminal.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as tick } from "node:timers/promises";
import { initTheme } from "@earendil-works/pi-coding-agent";
import { stripTerminalSequences, visibleWidth } from "@earendil-works/pi-tui";
import { frame } from "../../../js/pi/tui/dialog.ts";
import { Form } from "../../../js/pi/tui/form.ts";
import { PanelView } from "../../../js/pi/tui/panel-view.ts";
import { Panels } from "../../../js/pi/tui/panels.ts";
import { Picker } from "../../../js/pi/tui/picker.ts";
import { Question } from "../../../js/pi/tui/question.ts";

initTheme("dark");
const theme = { fg: (_color, text) => `\x1b[36m${text}\x1b[39m`, bold: (text) => `\x1b[1m${text}\x1b[22m` };
const [UP, DOWN, RIGHT, HOME, END] = ["A", "B", "C", "H", "F"].map((letter) => `\x1b[${letter}`);
const [ENTER, ESC, CTRL_A, CTRL_C, SHIFT_TAB, PAGE_DOWN] = ["\r", "\x1b", "\x01", "\x03", "\x1b[Z", "\x1b[6~"];

const row = (id, more = {}) => ({
  ...{ id, label: id, group: "", mark: "plain", lead: "", cells: [], shortcut: null, without: "" },
  ...more,
});
const screen = (title, ...parts) => ({ title, tone: "info", parts });
const passage = (format, text) => ({ type: "passage", format, passage: { heading: "", text } });
const panel = (body, more) => ({
  id: "p",
  trail: ["Top"],
  summary: "",
  tabs: [],
  notice: null,
  keys: [],
  body,
  ...more,
});
const list = (rows, { hasPreviews = false, ...more } = {}) =>
  panel({ type: "list", rows, empty: "Nothing yet.", opens: "open", hasPreviews, isSearchable: true }, more);
const page = (shown, follows = false) => panel({ type: "page", screen: shown, follows });
const fruit = ["apple", "banana", "cherry"].map((id) => row(id));
const drawn = (view, width = 78, height = 18) => stripTerminalSequences(view.render(width, height).join("\n"));
const press = (view, ...keys) => keys.map((key) => view.press(key)).at(-1);

function viewOf(shown) {
  const view = new PanelView(theme);
  view.show(shown);
  return view;
}

function opened(t, create) {
  const closed = [];
  const view = create({ theme, redraw() {}, close: (result) => closed.push(result) });
  t.after(() => view.dispose?.());
  return { view, closed, type: (...keys) => keys.map((key) => view.handleInput(key)) };
}

function panels(t) {
  const place = opened(t, (surface) => new Panels(surface));
  const next = (change, signal = new AbortController().signal) => place.view.next(change, signal);
  return { ...place, next, show: (shown, signal?) => next({ type: "panel", panel: shown }, signal) };
}

test("the cursor follows its row, or keeps its place, and a panel that comes back is as it was left", () => {
  const view = viewOf(list(fruit));
  press(view, DOWN);
  view.show(list([row("apricot"), ...fruit]));
  assert.match(drawn(view), /→ banana/);
  view.show(list(fruit, { id: "other" }));
  assert.match(drawn(view), /→ apple/);
  view.show(list([row("apricot"), fruit[0], fruit[2]]));
  assert.deepEqual(press(view, ENTER), { type: "open", row: "cherry" });
});

test("a search takes the letters until Enter, and Esc clears it before it goes back", () => {
  const keys = [{ letter: "n", label: "note", target: "row" }];
  const view = viewOf(list([...fruit, row("fig", { cells: ["sweet and purple"] })], { keys }));
  assert.equal(press(view, ..."/bnn"), undefined);
  assert.doesNotMatch(drawn(view), /apple/);
  assert.deepEqual(press(view, ENTER, "n"), { type: "key", letter: "n", rows: ["banana"] });
  assert.equal(press(view, ESC), undefined);
  assert.match(drawn(view), /apple\n→ banana/);
  assert.deepEqual(press(view, ..."/purple sweet", ENTER, ENTER), { type: "open", row: "fig" });
  assert.deepEqual(press(view, ESC, ESC), { type: "back" });
  assert.deepEqual(press(view, "/", CTRL_C), { type: "close" });
});

test("a key acts on the ticked rows to which it applies, and is hidden where it applies to none", () => {
  const keys = [{ letter: "e", label: "eat", target: "rows" }];
  const view = viewOf(list([row("stone", { without: "e" }), ...fruit], { keys }));
  assert.doesNotMatch(drawn(view), /e eat/);
  assert.equal(press(view, "e"), undefined);
  press(view, CTRL_A, END, " ");
  assert.match(drawn(view), /3 ticked.*\[x\] banana\n→ \[ \] cherry.*e eat/s);
  assert.deepEqual(press(view, "e").rows, ["apple", "banana"]);
  assert.deepEqual(press(view, "e").rows, ["cherry"]);
});

test("tabs go round, shortcuts open their rows, and a long trail loses its start", () => {
  const tabs = ["One", "Two", "Three"].map((label, at) => ({ label, isCurrent: at === 0 }));
  const trail = ["Chalin", "A rather long title in between", "Another", "Here"];
  const view = viewOf(list([...fruit, row("date", { shortcut: "d" })], { tabs, trail }));
  assert.match(drawn(view, 48), /^… › Another › Here *\n\[One\]/);
  assert.deepEqual([press(view, RIGHT).index, press(view, SHIFT_TAB).index], [1, 2]);
  assert.deepEqual(press(view, "d"), { type: "open", row: "date" });
});

test("cells are aligned, and the last go first", () => {
  const cells = ["running", "scripted/main:high", "12.3k tokens", "$0.12"];
  const view = viewOf(list([row("調査する", { cells }), row("implement the plan", { cells })]));
  assert.match(drawn(view), /→ 調査する {12}running {2}scripted\/main:high {2}12.3k tokens {2}\$0.12/);
  assert.match(drawn(view, 48), /implement the plan {2}running {2}scrip…d\/main:high\n/);
});

test("a name with a path keeps its end, and a sentence its start", () => {
  const labels = ["some-provider/some-maker.large-model-2-lite-v1 ✗", "A sentence about src/a.rs that goes on and on"];
  const view = viewOf(list(labels.map((label) => row(label, { cells: ["no credentials"] }))));
  assert.match(drawn(view, 48), /→ some-prov….*model-2-lite-v1 ✗ .*\n {2}A sentence about .*… /);
});

test("a preview is asked for once, outlives a refresh, and never changes the height", async (t) => {
  const { view, show, next, type } = panels(t);
  const shown = list(fruit, { hasPreviews: true });
  assert.deepEqual(await show(shown), { type: "focus", row: "apple" });
  const height = view.render(78, 30).length;
  const gesture = next({ type: "preview", row: "apple", screen: screen("Crisp", passage("plain", "x\n".repeat(50))) });
  assert.equal(view.render(78, 30).length, height);
  assert.match(drawn(view, 120), /→ apple +│ Crisp/);
  type(DOWN, DOWN);
  assert.deepEqual(await gesture, { type: "focus", row: "cherry" });
  type(HOME);
  assert.deepEqual(await show(shown), { type: "focus", row: "apple" });
  assert.match(drawn(view), /─\nCrisp/);
});

test("a long preview scrolls with shift and an arrow, and the next row's starts at its top", () => {
  const view = viewOf(list(fruit, { hasPreviews: true }));
  const numbered = passage("plain", Array.from({ length: 40 }, (_, at) => `line ${at}`).join("\n"));
  for (const { id } of fruit) view.preview(id, screen(`About ${id}`, numbered));
  assert.match(drawn(view), /About apple.*shift\+↓ lines 1–/s);
  press(view, ...Array(50).fill("\x1b[1;2B"));
  assert.match(drawn(view), /→ apple.*line 39\n.*shift\+↑ lines/s);
  press(view, DOWN);
  assert.match(drawn(view), /About banana/);
});

test("keys that come between two requests are kept, unless a dialog came between", async (t) => {
  const { view, show, next, type } = panels(t);
  const first = show(list(fruit));
  type(ENTER, DOWN, ENTER, ESC);
  assert.equal((await first).row, "apple");
  assert.equal((await show(list([row("skin"), row("core")], { id: "apple" }))).row, "core");
  assert.deepEqual(await next({ type: "unchanged" }), { type: "back" });

  const refresh = new AbortController();
  void show(list(fruit), refresh.signal);
  refresh.abort();
  type(END, ENTER, UP, ENTER);
  assert.equal((await show(list(fruit))).row, "cherry");
  view.setFocus(false);
  view.setFocus(true);
  assert.equal(await Promise.race([show(list(fruit)), tick(0, "nothing")]), "nothing");
});

test("a core that stops asking does not trap the user", (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  for (const key of [ESC, CTRL_C]) {
    const { view, show, type, closed } = panels(t);
    void show(list(fruit));
    type(ENTER, key);
    t.mock.timers.tick(500);
    assert.match(drawn(view), /Working…/);
    t.mock.timers.tick(500);
    assert.deepEqual(closed, [null]);
  }
});

test("a log stays at its end until the user scrolls away, and a page starts at its top", () => {
  const lines = (count) => screen("", passage("plain", Array.from({ length: count }, (_, n) => `n${n}.`).join("\n")));
  assert.match(drawn(viewOf(page(lines(50)))), /n0\..*↓ lines 1–13 of 50/s);
  const view = viewOf(page(lines(50), true));
  assert.match(drawn(view), /n49\./);
  view.show(page(lines(60), true));
  assert.match(drawn(view), /n59\./);
  press(view, UP);
  view.show(page(lines(70), true));
  assert.match(drawn(view), /n58\.\n─+ ↑↓/);
  press(view, END);
  view.show(page(lines(80), true));
  assert.match(drawn(view), /n79\./);
  view.show(page(lines(80)));
  assert.match(drawn(view), /n79\./);
});

test("a comparison is side by side where there is room, and Markdown brings no escape to life", () => {
  const sides = ["Old", "New"].map((heading) => ({ heading, text: `${heading} text` }));
  const view = viewOf(page(screen("", { type: "comparison", sides }, passage("markdown", "a &#27;[2J &#x1b;[2J b"))));
  assert.match(drawn(view), /Old text +│ New text/);
  assert.match(drawn(view, 48), /Old text\n\nNew\nNew text/);
  assert.ok(!view.render(78, 18).join("").includes("\x1b[2J"));
});

test("10,000 rows and a megabyte of text stay quick", (t) => {
  const timed = (name, mostMs, work) => {
    const before = process.cpuUsage();
    work();
    const ms = process.cpuUsage(before).user / 1000;
    t.diagnostic(`${name}: ${ms.toFixed(0)} ms`);
    assert.ok(ms < mostMs, `${name} took ${ms} ms`);
  };
  const rows = Array.from({ length: 10_000 }, (_, n) =>
    row(`記録 number ${n}`, { cells: ["fact · active", `${n} d`] }),
  );
  const view = new PanelView(theme);
  const shown = (it) => () => view.show(it) ?? drawn(view);
  timed("open the list", 500, shown(list(rows)));
  timed("search with 11 keys", 2000, () => [..."/number 999"].map((key) => press(view, key) ?? drawn(view)));
  assert.match(drawn(view), /→ 記録 number 999 /);
  for (const format of ["diff", "markdown"]) {
    const text = Array.from({ length: 16_000 }, (_, n) => `+ line ${n} ${"of **text** ".repeat(n % 9)}\n`).join("\n");
    timed(`open ${format}`, 8000, shown(page(screen("", passage(format, text)))));
    timed(`grow ${format}`, 500, shown(page(screen("", passage(format, `${text}more`)))));
    timed("scroll 100 pages", 500, () => Array.from({ length: 100 }, () => press(view, PAGE_DOWN) ?? drawn(view)));
  }
});

test("a question heeds no key until the keyboard has been quiet", (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const { type, closed } = opened(t, (it) => new Question(it, { screen: screen("Sure?"), choices: ["Yes", "No"] }));
  for (const key of [ENTER, DOWN, "y", ENTER]) {
    type(key);
    t.mock.timers.tick(300);
  }
  t.mock.timers.tick(100);
  type("y", ENTER);
  assert.deepEqual(closed, []);
  t.mock.timers.tick(400);
  type(DOWN, ENTER);
  assert.deepEqual(closed, [1]);
});

test("whatever the text, the keys and the size, every view fits and shows the way out", (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  let seed = 7;
  const below = (count) => {
    seed = (seed * 48271) % 2147483647;
    return seed % count;
  };
  const any = (items) => items[below(items.length)];
  const some = (most, make) => Array.from({ length: below(most + 1) }, (_, at) => make(at));
  const WORDS = ["a", "word", "日本語の文", "👩‍👩‍👧", "🎉", "e\u0301", "\t", "x".repeat(70), "**b**", "`c`", "|", "+"];
  const line = (most = 12) => some(most, () => any(WORDS)).join(" ");
  const text = () => some(8, () => line()).join("\n");
  const mark = () => any(["plain", "waiting", "active", "done", "failed", "attention", "skipped"]);
  const part = () =>
    any([
      () => ({ type: "text", text: text() }),
      () => ({ type: "fields", fields: some(4, () => ({ label: line(2), value: line() })) }),
      () => ({ type: "actions", actions: some(3, () => ({ command: line(4), label: line() })) }),
      () => ({
        type: "list",
        heading: line(),
        items: some(3, () => ({ mark: mark(), label: line(), details: [line()] })),
      }),
      () => ({ type: "comparison", sides: [0, 1].map(() => ({ heading: line(), text: text() })) }),
      () => passage(any(["plain", "markdown", "diff"]), text()),
    ])();
  const anyScreen = () => ({ ...screen(line(), ...some(4, part)), tone: any(["info", "warning", "error"]) });
  const anyRow = (at) =>
    row(`${at}`, {
      label: line(),
      mark: mark(),
      group: any(["", "組"]),
      lead: any(["", "│ └ "]),
      cells: some(5, () => line(3)),
    });
  const anyPanel = (surface) => {
    const view = new PanelView(surface.theme);
    view.show({
      ...any([() => list(some(40, anyRow), { hasPreviews: below(2) === 0 }), () => page(anyScreen())])(),
      trail: [...some(3, () => line(3)), line()],
      summary: line(),
      tabs: some(4, (at) => ({ label: "Pending 12", isCurrent: at === 0 })),
      notice: any([null, anyScreen()]),
      keys: some(5, (at) => ({ letter: "abcde"[at], label: "approve", target: any(["panel", "row", "rows"]) })),
    });
    view.preview("0", anyScreen());
    return { render: (...size) => view.render(...size), handleInput: (key) => view.press(key) };
  };
  const choice = () => ({ label: line(), description: line(), detail: line(), isCurrent: false, isRecommended: false });
  const question = () => ({ text: line(3), choices: some(5, choice), allowsTyping: true });
  const makers = [
    ...[anyPanel, anyPanel, anyPanel],
    (it) => new Question(it, { screen: anyScreen(), choices: ["Approve once", "Decline"] }),
    (it) => new Picker(it, { title: line(), choices: some(30, choice) }),
    (it) => new Form(it, { title: line(), summary: line(), questions: [question(), question()] }, [null, null]),
  ];
  for (let round = 0; round < 300; round++) {
    const { view, type } = opened(t, any(makers));
    for (let look = 0; look < 4; look++) {
      const [width, height] = [50 + below(130), 14 + below(40)];
      const lines = frame(theme, view, width, height);
      const picture = `round ${round}, ${width}×${height}\n${stripTerminalSequences(lines.join("\n"))}`;
      assert.ok(view.render(width - 2, height - 2).length <= height - 2, picture);
      assert.ok(
        lines.every((it) => visibleWidth(it) <= width && !/[\t\n]/.test(it)),
        picture,
      );
      assert.match(picture, /esc \w+/);
      assert.ok(
        frame(theme, view, 12, 12).every((it) => visibleWidth(it) <= 12),
        picture,
      );
      t.mock.timers.tick(400);
      type(...some(4, () => any([UP, DOWN, END, PAGE_DOWN, ENTER, " ", "/", "語", "\t"])));
    }
  }
});

test("a gesture that an abort has crossed is given again", async (t) => {
  const { show, type } = panels(t);
  const redraw = new AbortController();
  void show(list(fruit), redraw.signal);
  type(ENTER);
  redraw.abort();
  assert.deepEqual(await Promise.race([show(list(fruit)), "lost"]), { type: "open", row: "apple" });
});
