// Many routes in one Pi: the last ones must be as quick as the first, and leave as little behind.
import { statSync } from "node:fs";
import { join } from "node:path";
import type { Script } from "../harness/model-server.ts";
import { chalin } from "./contenders.ts";
import { judge, median, time, whole } from "./figures.ts";
import { expect, type FreshPi, inPi } from "./fresh-pi.ts";
import { openFiles } from "./resident.ts";

const [ROUTES, WARM_UP, COMPARED] = [200, 40, 20];
const MOST_SLOWING = 1.5;
/** Pi keeps every result in its session, and as objects they take a few times the room of their JSON. */
const MOST_HELD_PER_STORED_BYTE = 4;

/** Each route reads a file, changes it and runs a command. */
const script: Script = ({ turn, body }) => {
  const path = "notes.txt";
  const content = JSON.stringify(body.messages).match(/Write version \d+/)?.[0] ?? "";
  const calls: [string, object][] = [
    ["read", { path }],
    ["write", { path, content }],
    ["bash", { command: `cat ${path}` }],
  ];
  return turn === 0 ? { calls } : { text: "It is written." };
};

async function held({ pi, sandbox }: FreshPi): Promise<[bytes: number, stored: number, files: number]> {
  const said = (await pi.prompt("/probe")).find((record) => record.method === "notify")?.message;
  return [Number(said), statSync(join(sandbox.root, "session.jsonl")).size, openFiles(pi)];
}

const args = [
  ...chalin.install(),
  "--extension",
  join(import.meta.dirname, "probe.ts"),
  "--session",
  "../session.jsonl",
];
const files = { "notes.txt": "", "../home/.pi/chalin/config.json": { "safety.approvalRiskThreshold": "none" } };

await inPi({ script, args, prepare: (sandbox) => sandbox.write(files) }, async (fresh) => {
  const times: number[] = [];
  const route = async () =>
    expect(await fresh.pi.prompt(`/chalin run worker Write version ${times.length}.`), "Route complete");
  // Pi writes its session file only once the primary agent has answered.
  await fresh.pi.prompt("Write version 9999.");
  while (times.length < WARM_UP) times.push(await time(route));
  const [bytes, stored, open] = await held(fresh);
  while (times.length < ROUTES) times.push(await time(route));
  const [lastBytes, lastStored, lastOpen] = await held(fresh);

  const [early, late] = [median(times.slice(WARM_UP - COMPARED, WARM_UP)), median(times.slice(-COMPARED))];
  const perRoute = (grown: number) => `${(grown / (ROUTES - WARM_UP) / 1000).toFixed(1)} kB`;
  console.log(`\n${ROUTES} routes in one Pi, after route ${WARM_UP} and at the end`);
  judge(`a route takes ${whole(early)} and ${whole(late)} ms`, late <= MOST_SLOWING * early);
  judge(
    `each leaves ${perRoute(lastBytes - bytes)} in memory, and ${perRoute(lastStored - stored)} in Pi's session`,
    lastBytes - bytes <= MOST_HELD_PER_STORED_BYTE * (lastStored - stored),
  );
  judge(`${open} and ${lastOpen} open files`, lastOpen <= open);
});
