// Seeded damage to a text. JSON is mostly damaged value by value, so that it gets past the first check.

export type Random = (below: number) => number;

export const pick = <T>(random: Random, items: readonly T[]): T => items[random(items.length)] as T;

/** The edges of the integer types, also of wasm32's `usize`, and what no type holds. */
const NUMBERS = `0 1 -1 2 64 65 255 65535 65536 2147483647 2147483648 -2147483648 4294967295 4294967296 253402300800000
  9007199254740993 9223372036854775807 -9223372036854775808 18446744073709551615 18446744073709551616
  0.5 -0.0 1e-320 1e19 1e308 1e999`.split(/\s+/);
/** Among them characters whose other case has another length. */
const CHARACTERS = [..."\0\t\r\n \x1b\x7f\x85\xa0éßİıKẞǅﬃ\u0301\u200b\u2028\u202e\u3000\ufeff\ufffd：認😀\u{10ffff}"];
const SYNTAX = [
  ..."\"'`\\/.,:;|&$#*?!~-=+%@<>()[]{}",
  "..",
  "../",
  "\r\n",
  "\n\n",
  "---\n",
  "```",
  "$(",
  "${",
  "<<",
  "&#x",
  "&a ",
  "*a",
  "- ",
];

function anyValue(random: Random): string {
  const depth = pick(random, [3, 100, 126, 5000]);
  const others = ["null", "true", "false", '""', '" "', "[]", "{}", "[null]", "[[]]", '[""]', '{"":{}}', '"\\ud800"'];
  const nested = ["[".repeat(depth) + "]".repeat(depth), `${'{"a":'.repeat(depth)}0${"}".repeat(depth)}`];
  return pick(random, pick(random, [NUMBERS, others, others, nested]));
}

function mutateText(random: Random, text: string, room: number): string {
  const from = random(text.length + 1);
  const to = Math.min(text.length, from + random(pick(random, [2, 8, 40, 400])));
  const [before, part, after] = [text.slice(0, from), text.slice(from, to), text.slice(to)];
  const token = pick(random, pick(random, [CHARACTERS, SYNTAX, SYNTAX, NUMBERS]));
  const repeated = (unit: string) => unit.repeat(Math.min(pick(random, [2, 30, 300, room]), room / (unit.length + 1)));
  const elsewhere = random(text.length + 1);
  return pick(random, [
    () => before + token + part + after,
    () => before + token + after,
    () => before + after,
    () => before,
    () => token,
    () => before + repeated(part) + after,
    () => before + repeated(part) + after,
    () => before + repeated(token) + part + after,
    () => text.slice(0, elsewhere) + part + text.slice(elsewhere),
    () => before + (part + after).replace(/\d+/, pick(random, NUMBERS)),
    () => text.replaceAll(part[0] ?? " ", () => token),
  ])();
}

/** Nothing if it is not JSON. */
function mutateJson(random: Random, text: string, room: number): string | undefined {
  const HOLE = "\u0001hole";
  const places: [holder: Record<string, unknown>, key: string][] = [];
  let root: Record<string, unknown>;
  try {
    root = JSON.parse(`[${text}]`, function (key, value) {
      if (key !== "") places.push([this, key]);
      return value;
    });
  } catch {
    return undefined;
  }
  if (places.length === 0) return undefined;
  const [holder, key] = pick(random, places);
  const old = holder[key];
  const alike = (): string | undefined => {
    if (typeof old === "number") return pick(random, NUMBERS);
    if (typeof old === "boolean") return String(!old);
    if (typeof old === "string") return JSON.stringify(mutate(random, old, room).toWellFormed());
    if (!Array.isArray(old) || old.length === 0) return undefined;
    const item = JSON.stringify(pick(random, old));
    return `[${`${item},`.repeat(Math.min(pick(random, [0, 1, 70, room]), room / item.length))}${item}]`;
  };
  const borrowed = ([other, name] = pick(random, places)) => JSON.stringify(other[name]);
  const value = pick(random, [alike, alike, alike, alike, borrowed, () => anyValue(random)])();
  holder[key] = value === undefined ? undefined : HOLE;
  return JSON.stringify(root[0] ?? null).replace(JSON.stringify(HOLE), () => value ?? "");
}

/** One edge in many places, since it takes two large numbers to overflow a sum. */
function mutateNumbers(random: Random, text: string): string {
  const NUMBER = /"(\w+)": ?[\d.]+/g;
  const names = new Set([...text.matchAll(NUMBER)].map((found) => found[1]));
  const chosen = [...names].filter(() => random(3) === 0);
  const edge = pick(random, ["0", "4294967295", "18446744073709551615", pick(random, NUMBERS)]);
  return text.replace(NUMBER, (whole, name) => (chosen.includes(name) ? `"${name}":${edge}` : whole));
}

/** `room` is about how many characters it may add. */
export function mutate(random: Random, text: string, room: number): string {
  const extreme = random(4) === 0 ? mutateNumbers(random, text) : text;
  if (extreme !== text) return extreme;
  const whole = random(8) > 0 && /^\s*[[{]/.test(text) ? mutateJson(random, text, room) : undefined;
  if (whole !== undefined) return whole;
  const lines = text.split("\n");
  if (lines.length < 3 || random(4) === 0) return mutateText(random, text, room);
  const at = random(lines.length);
  const [line = ""] = lines.splice(at, 1);
  if (random(4) > 0) lines.splice(at, 0, mutate(random, line, room));
  else for (let copies = random(3); copies > 0; copies--) lines.splice(random(lines.length), 0, line);
  return lines.join("\n");
}
