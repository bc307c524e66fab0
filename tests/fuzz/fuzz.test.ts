// Damaged input for each parser and each way into the module. No case may trap it, hang it, or leave a
// lock or a timer behind. CHALIN_FUZZ_SECONDS searches on for that long, with larger inputs, from the
// seed CHALIN_FUZZ_SEED.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { seeded } from "../seeded.ts";
import { SAYINGS, type Sayings } from "./canned.ts";
import { Machine, type Options } from "./machine.ts";
import { mutate, pick, type Random } from "./mutate.ts";
import { type Call, command, FILES, PATHS, ROUTE, STORIES, single } from "./samples.ts";

const SECONDS = Number(process.env.CHALIN_FUZZ_SECONDS ?? 0);
const FIRST_SEED = Number(process.env.CHALIN_FUZZ_SEED ?? 1);
const CASES = 8;
/** Just under the limit of a file that is written by hand. */
const ROOM = SECONDS ? 95_000 : 2000;
/** In a long search, a case that takes more processor time has found work that grows faster than its input. */
const SLOW_SECONDS = 4;

function damage(random: Random, text: string, room = ROOM): string {
  let damaged = mutate(random, text, room);
  while (random(2) && damaged.length < room) damaged = mutate(random, damaged, room);
  return damaged;
}

const tool = (name: string, args: unknown): Call => ["tool", { name, arguments: args }];
const commands = (...lines: string[]) => lines.map((line) => command(line));

function play(calls: Call[], options: Options): Machine {
  const machine = new Machine({ ...options, files: { ...FILES, ...options.files } });
  for (const [name, input] of calls) machine.call(name, input);
  return machine;
}

const inFile =
  (path: string, ...calls: Call[]) =>
  (random: Random) =>
    play(calls, { files: { [path]: damage(random, FILES[path]) }, sayings: { lacks: "panels processes" } });

const inSaying =
  (name: keyof Sayings, ...calls: Call[]) =>
  (random: Random) =>
    play(calls, { sayings: { [name]: damage(random, SAYINGS[name], name === "page" ? ROOM * 10 : ROOM) } });

function anyHost(random: Random): Options {
  const variables = JSON.stringify({
    PI_CHALIN_MEMORY_PROVIDER: pick(random, ["pi-chalin", "pi-chalin", "engram", "auto"]),
  });
  return { choose: random, sayings: { variables, lacks: pick(random, ["", "", "panels", "processes"]) } };
}

const SHELL = readFileSync(new URL("../guard/commands.txt", import.meta.url), "utf8")
  .split("\n")
  .filter((line) => /^[^#[]/.test(line))
  .map((line) => line.replaceAll("⏎", "\n"));
const JOURNAL = [...play([tool("chalin_route", ROUTE)], {}).files].find(([path]) => /runs\/[^/]*jsonl$/.test(path));

const TARGETS: Record<string, (random: Random) => unknown> = {
  frontmatter: inFile(
    PATHS.agent,
    ...commands("chalin agents mine", "agent mine"),
    tool("chalin_route", single("mine")),
  ),
  config: inFile(
    PATHS.config,
    command("chalin settings set autonomy low"),
    tool("chalin_route", single("scout")),
    ...STORIES[5].slice(0, 1),
  ),
  "advisors' settings": inFile(PATHS.advisors, ...STORIES[4]),
  "mode files": inFile(PATHS.mode, ...commands("mode terse", "mode-status", "mode-preview terse")),
  "ignore files": inFile(PATHS.ignore, tool("chalin_route", single("scout"))),
  manifests: (random) =>
    inFile(pick(random, [PATHS.manifest, "Cargo.toml", "Makefile"]), tool("chalin_route", single("reviewer")))(random),
  "memory import": inFile(PATHS.records, ...STORIES[3]),
  "old run files": inFile(
    PATHS.oldRun,
    ...commands("chalin activity", "chalin score", "chalin resume", "chalin clean 0"),
  ),
  handoffs: inSaying(
    "answer",
    tool("chalin_route", single("scout")),
    tool("consult", { mode: "council" }),
    command("chalin score"),
  ),
  pages: inSaying("page", tool("chalin_web_search", { url: "https://a.example/p" })),
  "a server's events": inSaying("events", tool("chalin_web_search", { query: "queues" })),
  "a program's events": inSaying("program", tool("consult", { mode: "gut-check" })),
  "shell commands"(random) {
    const sample = [SAYINGS.command, pick(random, SHELL), pick(random, SHELL)]
      .slice(random(3))
      .join(pick(random, [" | ", "\n", " && "]));
    play([tool("chalin_route", single(pick(random, ["worker", "reviewer"])))], {
      sayings: { command: damage(random, sample), lacks: "" },
    });
  },
  journals(random) {
    const [path, whole] = JOURNAL;
    const cut = random(2) ? whole.slice(0, whole.indexOf("\n", random(whole.length))) : whole;
    const calls = commands(
      ...["activity", "transcript a", "score", "cost", "diff", "resume", "undo", "clean 0"].map((it) => `chalin ${it}`),
    );
    play(calls, { ...anyHost(random), files: { [path]: damage(random, cut) } });
  },
  "the files that Chalin stores"(random) {
    const [story, host] = [pick(random, [STORIES[0], STORIES[5], STORIES[6]]), anyHost(random)];
    const files = Object.fromEntries(play(story, host).files);
    const path = pick(
      random,
      Object.keys(files).filter((name) => /chalin\/.*\.jsonl?$/.test(name)),
    );
    play(story, { ...host, files: { ...files, [path]: damage(random, files[path]) } });
  },
  "the input of each call"(random) {
    const machine = play([], anyHost(random));
    for (const [name, input] of pick(random, STORIES)) {
      const json = JSON.stringify(input);
      machine.callWithJson(random(50) ? name : damage(random, name), random(2) ? damage(random, json) : json);
    }
  },
  "results to draw"(random) {
    const machine = play([], anyHost(random));
    for (const [, input] of pick(random, STORIES.slice(0, 7)).filter(([name]) => name === "tool")) {
      const shown = { type: "result", tool: input.name, isPartial: false, ...machine.call("tool", input).value };
      for (let round = 0; round < 20; round++) machine.callWithJson("digest", damage(random, JSON.stringify(shown)));
    }
  },
  "the replies of each port"(random) {
    const story = pick(random, STORIES);
    const ports = new Set<string>();
    const listen = (answer: string, port: string) => {
      if (answer !== '{"ok":null}') ports.add(port);
      return answer;
    };
    play(story, { tamper: listen });
    const [victim, odds] = [pick(random, [...ports]), pick(random, [1, 3, 10])];
    // A port that lies for ever may keep a call going for ever.
    let lies = 20;
    const tamper = (answer: string, port: string) =>
      port === victim && random(odds) === 0 && lies-- > 0 ? mutate(random, answer, ROOM / 10) : answer;
    play(story, { ...anyHost(random), tamper });
  },
  "replies, pulses and cancellations in any order": (random) =>
    play(pick(random, STORIES), { ...anyHost(random), disorder: random }),
};

test("the samples are sound, and there is one for each call", () => {
  const table = readFileSync(new URL("../../src/app/calls.rs", import.meta.url), "utf8");
  const names = [...table.matchAll(/^ {4}"(\w+)": /gm)].map((row) => row[1]);
  const sampled = new Set([...STORIES.flat().map(([name]) => name), "runInBackground"]);
  assert.deepEqual([...sampled].sort(), names.sort());
  for (const story of STORIES) {
    const machine = play([], { sayings: { lacks: "panels" } });
    for (const [name, input] of story) {
      const { message, value } = machine.call(name, input);
      assert.ok(message === undefined && !value?.isError, `${JSON.stringify(input)}: ${message ?? value?.text}`);
    }
  }
  assert.match(JOURNAL[1], /"type":"merging".*"type":"conflict".*"type":"resolver".*"type":"rechecked"/s);
});

for (const [name, target] of Object.entries(TARGETS)) {
  test(`no damage to ${name} traps or hangs the module`, async (t) => {
    // Lets the report of the test before this one out.
    await new Promise(setImmediate);
    const end = Date.now() + (SECONDS * 1000) / Object.keys(TARGETS).length;
    const failures = new Map<string, string>();
    let seed = FIRST_SEED;
    for (; SECONDS ? Date.now() < end : seed < FIRST_SEED + CASES; seed++) {
      const before = process.cpuUsage();
      try {
        target(seeded(seed));
        if (SECONDS && process.cpuUsage(before).user > SLOW_SECONDS * 1e6) throw new Error(`seed ${seed} is slow`);
      } catch (error) {
        failures.set(
          error.message.match(/src\/\S+/)?.[0] ?? error.message,
          `seed ${seed}: ${error.message.slice(0, 400)}`,
        );
      }
    }
    t.diagnostic(`${seed - FIRST_SEED} cases`);
    assert.deepEqual([...failures.values()], []);
  });
}
