// A constructed style sheet, which a strict Content-Security-Policy allows. It reaches only what is inside
// `.chalin`. Light or dark follows the page's `color-scheme`, and a page may set the `--chalin-*` colours.

const BASE = `
.chalin {
  --ch-text: var(--chalin-text, light-dark(#1d2125, #e6e8ea));
  --ch-muted: var(--chalin-muted, light-dark(#5c6570, #9ba4ae));
  --ch-surface: var(--chalin-surface, light-dark(#fff, #1c1f23));
  --ch-accent: var(--chalin-accent, light-dark(#0b6b66, #5fd0c5));
  --ch-border: color-mix(in srgb, var(--ch-text) 14%, transparent);
  --ch-shade: color-mix(in srgb, var(--ch-text) 5%, transparent);
  --ch-good: light-dark(#1a7436, #6fd58c);
  --ch-warn: light-dark(#935600, #f0b95b);
  --ch-bad: light-dark(#b9262c, #ff8e8a);
  --ch-mono: ui-monospace, "SF Mono", Menlo, Consolas, "DejaVu Sans Mono", monospace;
  overflow-wrap: anywhere;
}
:where(.chalin) {
  *, ::before { box-sizing: border-box; }
  [hidden] { display: none !important; }
  :focus-visible { outline: 2px solid var(--ch-accent); outline-offset: 2px; }
  kbd { font: 0.75rem/1.5 var(--ch-mono); padding: 0 0.35em; border-radius: 4px; background: var(--ch-border); }
}
.ch-muted { color: var(--ch-muted); font-weight: 400; }
.ch-unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); white-space: nowrap; }
.ch-mark { flex: none; display: inline-block; width: 1.25em; text-align: center; font-weight: 700; color: var(--ch-muted); }
.ch-mark.ch-active { color: var(--ch-accent); }
.ch-mark.ch-done { color: var(--ch-good); }
.ch-mark.ch-failed { color: var(--ch-bad); }
.ch-mark.ch-attention { color: var(--ch-warn); }
.ch-button {
  display: inline-flex; align-items: center; gap: 0.5em; min-height: 2.125rem; padding: 0.2rem 0.75rem;
  font: inherit; color: inherit; background: none; border: 1px solid var(--ch-border); border-radius: 7px; cursor: pointer;
  &:hover { background: var(--ch-shade); }
  &.ch-primary { background: var(--ch-accent); color: var(--ch-surface); font-weight: 600; }
  &[aria-disabled="true"] { opacity: 0.45; cursor: default; }
}
.ch-link { padding: 0; border: 0; background: none; font: inherit; text-align: start; color: var(--ch-accent); cursor: pointer; }
.ch-link:hover { text-decoration: underline; }
@media (prefers-reduced-motion: no-preference) {
  :is(.ch-live, .ch-digest) .ch-active { animation: ch-pulse 0.8s infinite alternate; }
}
@keyframes ch-pulse { to { opacity: 0.4; } }
@keyframes ch-appear { from { visibility: hidden; } }
`;

const SCREENS = `
.ch-screen, .ch-markdown, .ch-digest {
  display: grid; grid-template-columns: minmax(0, 1fr); gap: 0.7rem; align-content: start;
  :where(p, pre, dl, dd, ul, ol, h3, h4, blockquote) { margin: 0; }
  :where(h3, h4) { font-size: 1em; font-weight: 650; }
  p { white-space: pre-wrap; }
  code { font: 0.875em var(--ch-mono); }
  pre { font: 0.8125rem/1.55 var(--ch-mono); white-space: pre-wrap; padding: 0.55rem 0.75rem; border-radius: 7px; background: var(--ch-shade); }
  summary { width: fit-content; color: var(--ch-muted); font-size: 0.8125rem; cursor: pointer; }
  details > :not(summary) { margin-top: 0.6rem; }
  .ch-heading { margin-bottom: 0.3rem; font-size: 0.8125rem; color: var(--ch-muted); }
}
.ch-title:empty { display: none; }
.ch-markdown {
  code { padding: 0.1em 0.3em; border-radius: 4px; background: var(--ch-shade); }
  ul, ol { padding-inline-start: 1.4em; }
  li { white-space: pre-wrap; }
  blockquote { padding-inline-start: 0.8em; border-inline-start: 3px solid var(--ch-border); }
  hr { width: 100%; border: 0; border-top: 1px solid var(--ch-border); }
  table { border-collapse: collapse; }
  th, td { padding: 0.2em 0.6em; text-align: start; border-bottom: 1px solid var(--ch-border); }
}
.ch-fields { display: grid; grid-template-columns: fit-content(45%) minmax(0, 1fr); gap: 0.2rem 1.1rem; align-items: baseline; }
.ch-fields:not(.ch-actions) dt, .ch-actions dd { color: var(--ch-muted); }
.ch-items { display: grid; gap: 0.35rem; padding: 0; list-style: none; }
.ch-items > li { display: flex; gap: 0.35em; }
.ch-items .ch-plain::before { content: "•"; }
.ch-comparison { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(14rem, 100%), 1fr)); gap: 0.7rem; }
.ch-diff { container-type: inline-size; font: 0.8125rem/1.6 var(--ch-mono); white-space: pre-wrap; border: 1px solid var(--ch-border); border-radius: 7px; overflow: clip; }
/* The rest of a long line is indented, so that it cannot pass for a line with a sign of its own. */
.ch-diff > div div:not(.ch-sides) { padding: 0 0.75rem 0 calc(0.75rem + 3ch); text-indent: -3ch; }
.ch-piece { content-visibility: auto; contain-intrinsic-height: auto 260rem; }
.ch-diff-file { font-weight: 700; border-block: 0.25rem solid transparent; background: var(--ch-shade); }
.ch-diff-note { color: var(--ch-muted); }
.ch-diff-added { background: color-mix(in srgb, var(--ch-good) 16%, transparent); }
.ch-diff-removed { background: color-mix(in srgb, var(--ch-bad) 14%, transparent); }
.ch-diff-copy { display: none; user-select: none; }
@container (min-width: 50rem) {
  .ch-sides { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); grid-auto-flow: dense; background: linear-gradient(var(--ch-border) 0 0) center / 1px 100% no-repeat; }
  .ch-sides > * { grid-column: 1; }
  .ch-sides > :is(.ch-diff-added, .ch-diff-copy) { display: block; grid-column: 2; }
}
.ch-download { display: inline-flex; align-items: center; }
.ch-log { display: grid; gap: 0.75rem; }
.ch-card { padding: 0.8rem 1rem; color: var(--ch-text); background: var(--ch-surface); border: 1px solid var(--ch-border); border-radius: 10px; }
.ch-card.ch-warning { border-color: var(--ch-warn); }
.ch-card.ch-error { border-color: var(--ch-bad); }
.ch-digest { gap: 0.2rem; }
.ch-line { display: flex; gap: 0.4em; align-items: baseline; }
.ch-line b { font-weight: 600; }
.ch-nested { padding-inline-start: 1.65em; }
.ch-cut, .ch-figures { min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.ch-figures { flex: 0 100 auto; margin-inline-start: auto; padding-inline-start: 0.5em; font-size: 0.8125rem; color: var(--ch-muted); font-variant-numeric: tabular-nums; }
.ch-live:not(:empty) { max-height: min(17rem, 35dvh); overflow-y: auto; padding: 0.5rem 0.75rem; border-radius: 10px; background: var(--ch-shade); }
.ch-status { display: flex; flex-wrap: wrap; gap: 0 1rem; font-size: 0.8125rem; color: var(--ch-muted); }
`;

const DIALOGS = `
.ch-dialog {
  display: flex; flex-direction: column; width: min(44rem, 100vw - 1rem); max-width: none; max-height: min(48rem, 100dvh - 1rem);
  padding: 0; overflow: hidden; font-size: 0.875rem; line-height: 1.5; color: var(--ch-text); background: var(--ch-surface);
  border: 1px solid var(--ch-border); border-radius: 14px; box-shadow: 0 1.5rem 4rem #0004;
  &::backdrop { background: #0b0e1180; }
  > header { display: flex; align-items: start; gap: 1rem; padding: 1rem 0.75rem 0.25rem 1.25rem; }
  > header h2 { flex: 1; max-height: 35dvh; overflow-y: auto; margin: 0; font-size: 1.0625rem; font-weight: 650; white-space: pre-wrap; }
  > footer { display: flex; flex-wrap: wrap; align-items: center; gap: 0.5rem; padding: 0.75rem 1.25rem; border-top: 1px solid var(--ch-border); }
  input:not([type="radio"]), textarea {
    width: 100%; padding: 0.4rem 0.65rem; font: inherit; color: inherit; background: none;
    border: 1px solid color-mix(in srgb, var(--ch-text) 30%, transparent); border-radius: 7px; outline-offset: -1px;
  }
  ::placeholder { color: var(--ch-muted); }
  textarea { font: 0.8125rem/1.55 var(--ch-mono); resize: vertical; }
  fieldset { display: grid; gap: 0.35rem; min-width: 0; margin: 1rem 0 0; padding: 0; border: 0; }
  legend { margin-bottom: 0.4rem; padding: 0; font-weight: 650; }
}
.ch-close { width: 2rem; height: 2rem; margin-top: -0.2rem; padding: 0; font: 1.4rem/1 sans-serif; color: var(--ch-muted); background: none; border: 0; border-radius: 7px; cursor: pointer; }
.ch-close:hover { background: var(--ch-shade); }
.ch-body { min-height: 0; overflow-y: auto; padding: 0.5rem 1.25rem 1rem; }
.ch-body > p { margin: 0; }
.ch-choice { display: flex; align-items: baseline; gap: 0.6rem; padding: 0.4rem 0.65rem; border: 1px solid var(--ch-border); border-radius: 7px; cursor: pointer; }
.ch-choice:has(:checked) { border-color: var(--ch-accent); }
.ch-choice:has(:focus-visible) { outline: 2px solid var(--ch-accent); outline-offset: -1px; }
.ch-choice input { outline: 0; margin: 0; accent-color: var(--ch-accent); }
.ch-choice small { display: block; font-size: 0.8125rem; color: var(--ch-muted); }
@media (max-width: 36rem) { [role="alertdialog"] .ch-button { flex: 100%; justify-content: center; } }
.chalin [role="alertdialog"]:has(.ch-diff) { width: min(68rem, 100vw - 1rem); }
.ch-picker { height: 28rem; }
.ch-search { display: flex; align-items: center; gap: 0.75rem; padding: 0.6rem 1.25rem 0.35rem; white-space: nowrap; }
.ch-search > :empty:not(input) { position: absolute; }
`;

const LISTS = `
.ch-list { flex: 1; min-height: 0; overflow: hidden auto; padding: 0.25rem 0.6rem; user-select: none; }
.ch-list > div { position: relative; }
.chalin .ch-list:focus-visible { outline: 0; }
.ch-list:focus-visible .ch-cursor { outline: 2px solid var(--ch-accent); outline-offset: -2px; }
.ch-row, .ch-group { position: absolute; inset-inline: 0; height: 2.125rem; line-height: 2.125rem; padding: 0 0.65rem; white-space: nowrap; }
.ch-group { padding-top: 0.2rem; overflow: hidden; font-size: 0.8125rem; font-weight: 650; color: var(--ch-muted); }
.ch-row { display: flex; border-radius: 7px; cursor: pointer; }
.ch-row:hover { background: var(--ch-shade); }
.ch-row.ch-cursor { background: color-mix(in srgb, var(--ch-accent) 12%, transparent); outline: 1px solid var(--ch-accent); outline-offset: -1px; }
.ch-row-content { flex: 1; min-width: 0; display: flex; align-items: center; gap: 0.4em; pointer-events: none; }
.ch-row-content kbd { flex: none; width: 1.35rem; text-align: center; }
.ch-row-content kbd:empty { background: none; }
/* Cells without room wrap to a second line, which is cut off. */
.ch-columns { flex: 1; min-width: 0; height: 100%; display: flex; flex-wrap: wrap; column-gap: 0.75em; overflow: hidden; }
.ch-label, .ch-cell { flex: 0 0 var(--width); min-width: 0; max-width: 100%; overflow: hidden; text-overflow: ellipsis; }
.ch-label:not(:only-child) { max-width: max(60%, 100% - var(--first-cell) - 0.8em); }
.ch-label:only-child, .ch-cell:last-child { flex-grow: 1; }
.ch-label + .ch-cell { flex-basis: min(var(--width), 40% - 1em); }
.ch-cell { font-size: 0.8125rem; color: var(--ch-muted); font-variant-numeric: tabular-nums; }
.ch-tick { display: none; flex: none; width: 1.6rem; align-items: center; }
[aria-multiselectable] .ch-tick { display: flex; }
.ch-tick::before { content: ""; width: 1rem; height: 1rem; font-size: 0.75rem; line-height: 0.9rem; text-align: center; border: 1px solid var(--ch-muted); border-radius: 4px; }
[aria-selected="true"] > .ch-tick::before { content: "✓"; color: var(--ch-surface); background: var(--ch-accent); border-color: var(--ch-accent); }
.ch-lead { flex: none; font-family: var(--ch-mono); white-space: pre; color: var(--ch-muted); }
`;

// --w and --h are the graph's size, and --x and --y a box's place, in the core's units.
const GRAPHS = `
.ch-graph {
  position: relative; max-width: calc(var(--w) * 0.13rem); height: calc(var(--h) * 0.058rem); margin: 0.75rem auto;
  svg { display: block; width: 100%; height: 100%; }
  path { fill: none; stroke: var(--ch-muted); stroke-width: 1.5px; vector-effect: non-scaling-stroke; }
  .ch-unused { stroke-dasharray: 1.5 4; }
  .ch-returning { stroke: var(--ch-warn); stroke-dasharray: 5 3; }
}
.ch-box {
  position: absolute; left: calc(var(--x) / var(--w) * 100%); top: calc(var(--y) / var(--h) * 100%);
  width: calc(var(--box-w) / var(--w) * 100%); height: calc(var(--box-h) / var(--h) * 100%); scroll-margin: 1.5rem;
  container: ch-box / inline-size;
  font-size: 0.75rem; line-height: 1.35; background: var(--ch-shade); border: 1.5px solid var(--ch-border); border-radius: 8px;
  > :last-child { display: grid; align-content: center; gap: 0; height: 100%; padding: 0 5%; pointer-events: none; }
  > :last-child > * { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
  .ch-mark { text-align: start; }
  &[data-mark="active"] { border-color: var(--ch-accent); }
  &[data-mark="failed"] { border-color: var(--ch-bad); }
  &[data-mark="attention"] { border-color: var(--ch-warn); }
  &:is([data-mark="waiting"], [data-mark="skipped"]) { background: none; border-style: dashed; }
  &[role="option"] { cursor: pointer; }
  &.ch-cursor { background: color-mix(in srgb, var(--ch-accent) 14%, transparent); outline: 2px solid var(--ch-accent); outline-offset: -2px; }
}
/* Three abreast on a phone wrap their words, and so a graph that wide gets taller boxes. */
@media (max-width: 28rem) {
  .ch-graph:not(.ch-sideways) { height: calc(var(--h) * clamp(0.058rem, var(--w) * 0.00026rem, 0.08rem)); }
}
@container ch-box (max-width: 6.5rem) {
  .ch-box > :last-child { align-content: safe center; grid-auto-rows: max-content; overflow: hidden; padding: 0 3px; font-size: 0.6875rem; line-height: 1.2; }
  .ch-box > :last-child > :not(.ch-unseen) { white-space: normal; }
}
.ch-list:focus-visible .ch-box.ch-cursor { outline-width: 3px; }
.ch-led-to::before, .ch-returned-to::after { content: ""; position: absolute; width: 10px; height: 10px; forced-color-adjust: none; }
.ch-led-to::before { inset: auto auto calc(100% + 1px) calc(50% - 5px); background: var(--ch-muted); clip-path: polygon(0 30%, 100% 30%, 50% 100%); }
.ch-returned-to::after { inset: calc(50% - 5px) auto auto calc(100% + 1px); background: var(--ch-warn); clip-path: polygon(70% 0, 70% 100%, 0 50%); }
.ch-strip { overflow-x: auto; }
.chalin .ch-strip:focus-visible { outline-offset: -2px; }
.ch-sideways {
  min-width: calc(var(--w) * 0.105rem); height: calc(var(--h) * 0.044rem); margin: 0;
  .ch-led-to::before { inset: calc(50% - 5px) calc(100% + 1px) auto auto; rotate: -90deg; }
  .ch-returned-to::after { inset: calc(100% + 1px) auto auto calc(50% - 5px); rotate: 90deg; }
}
/* The live widget shares the window with the conversation, and its lines say the rest. */
.ch-live .ch-sideways { height: calc(var(--h) * 0.031rem); }
@media (max-height: 30rem) { .ch-live .ch-strip { display: none; } }
`;

const PANELS = `
.ch-panel { width: min(68rem, 100vw - 5rem); height: min(40rem, 100dvh - 7rem); min-height: min(26rem, 100dvh - 1rem); }
.ch-panel[aria-busy]:not(:has(~ dialog)) > header h2::after { content: "  Working…" / ""; font-weight: 400; color: var(--ch-muted); animation: ch-appear 0.3s step-end; }
.ch-panel > footer > :last-child { margin-inline-start: auto; }
.ch-summary { margin: 0; padding: 0 1.25rem 0.6rem; color: var(--ch-muted); }
.ch-tabs { flex: none; display: flex; gap: 0.25rem; padding: 0 0.6rem; overflow-x: auto; }
.ch-tabs button { padding: 0.45rem 0.65rem; font: inherit; white-space: nowrap; color: var(--ch-muted); background: none; border: 0; border-radius: 0; outline-offset: -2px; cursor: pointer; }
.ch-tabs [aria-selected="true"] { color: inherit; font-weight: 600; border-bottom: 2px solid var(--ch-accent); }
.ch-notice:not(:empty) { flex: none; max-height: 9rem; overflow-y: auto; padding: 0.5rem 1.25rem; border-top: 1px solid var(--ch-border); background: color-mix(in srgb, var(--ch-accent) 8%, transparent); }
.ch-main { flex: 1; min-height: 0; display: flex; border-top: 1px solid var(--ch-border); }
.ch-page { flex: 1; padding-top: 1rem; }
.ch-list-body { flex: 1; min-width: 0; display: flex; }
.ch-rows { flex: 6; min-width: 0; min-height: 0; display: flex; flex-direction: column; }
.ch-preview { flex: 5; min-width: 0; min-height: 0; overflow-y: auto; padding: 1rem 1.25rem; border-inline-start: 1px solid var(--ch-border); }
.chalin :is(.ch-page, .ch-preview, .ch-body):focus-visible { outline-color: transparent; outline-offset: -2px; box-shadow: inset 3px 0 var(--ch-accent); }
.chalin .ch-empty { max-width: 34rem; margin: auto; padding: 1.25rem; text-align: center; white-space: pre-wrap; color: var(--ch-muted); outline: 0; }
@media (max-width: 52rem) {
  .ch-panel { width: calc(100vw - 1rem); height: 100dvh; }
  .ch-list-body { flex-direction: column; }
  .ch-rows:has(.ch-graph) { flex: 12; }
  .ch-preview { border-inline-start: 0; border-top: 1px solid var(--ch-border); }
}
@media (hover: none) { .ch-button kbd { display: none; } }
@media (pointer: coarse) {
  .chalin :is(.ch-button, .ch-close, .ch-download, [role="tab"], [role="option"], input:not([type="checkbox"]), select) { min-width: 44px; min-height: 44px; }
  .chalin summary { min-height: 44px; align-content: center; }
}
`;

let sheet: CSSStyleSheet | undefined;

/** Gives the sheet to the document or shadow tree that `element` is in. */
export function adoptStyles(element: Element): void {
  if (!sheet) {
    sheet = new CSSStyleSheet();
    sheet.replaceSync([BASE, SCREENS, DIALOGS, LISTS, GRAPHS, PANELS].join(""));
  }
  const node = element.getRootNode();
  const root = node instanceof ShadowRoot ? node : document;
  if (!root.adoptedStyleSheets.includes(sheet)) root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
}
