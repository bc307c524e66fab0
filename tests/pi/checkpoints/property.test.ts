// Random sessions on real git: no byte of the user's is lost, a rewind gives the files of that time, and returning undoes it.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { test } from "node:test";
import { seeded } from "../../seeded.ts";
import { session } from "../harness/loopless.ts";
import { team } from "../harness/team.ts";

/** Both write in these: the agent in the first line, and the user in the last. */
const SHARED = ["a.txt", "src/b.txt", "ignored.txt"];
/** The agent makes, moves and removes these. */
const AGENTS = ["x.txt", "new/y.txt", "new/deep/z.txt"];
const FILES = { ".gitignore": "ignored.txt\n", ...Object.fromEntries(SHARED.map((it) => [it, "0\n.\n.\n.\nuser\n"])) };
const SEEDS = (process.env.CHALIN_SEEDS ?? "1,2,3").split(",").map(Number);

for (const seed of SEEDS) {
  test(`session ${seed}`, async (t) => {
    const random = seeded(seed);
    const pick = (list) => list[random(list.length)];
    const { sandbox, ports, open, read } = await team(t, FILES, ({ task, isFirst }) => (isFirst ? task : "Done."));
    const pi = await session(ports, open);
    t.after(() => pi.close());
    const saved = [];
    let count = 0;

    const tree = () => {
      const entries = readdirSync(sandbox.project, { recursive: true, withFileTypes: true });
      const files = entries
        .filter((it) => it.isFile())
        .map((it) => relative(sandbox.project, join(it.parentPath, it.name)));
      const own = files.filter((file) => !/^\.(git|pi-chalin)\//.test(file)).toSorted();
      return Object.fromEntries(own.map((file) => [file, readFileSync(join(sandbox.project, file), "utf8")]));
    };
    const agentsPart = () => [...SHARED, ...AGENTS].map((file) => read(file)?.split("\n")[0]);
    const save = (except = [], chosen = undefined) => {
      const file =
        chosen ?? pick([...SHARED, "notes.txt", `src/mine-${count}.txt`].filter((it) => !except.includes(it)));
      saved.push([file, `saved ${++count}\n`]);
      sandbox.write({ [file]: (read(file) ?? "") + saved.at(-1)[1] });
    };
    const randomCommand = () => {
      const [shared, own, other] = [pick(SHARED), pick(AGENTS), pick(AGENTS)];
      const commands = [
        [`sed -i '1s/.*/${++count}/' ${shared}`, shared],
        [`mkdir -p new/deep && echo ${count} > ${own}`],
        read(own) === undefined ? [`node -e 1`] : [`rm ${own}`],
        read(own) === undefined || own === other ? [`node -e 2`] : [`mkdir -p new/deep && mv ${own} ${other}`],
      ];
      return pick(commands);
    };
    async function act() {
      const kind = random(8);
      if (kind < 3) {
        const path = pick([...SHARED, ...AGENTS]);
        return pi.call("write", { path }, () => {
          sandbox.write({ [path]: (read(path) ?? "\n").replace(/.*/, `${++count}`) });
          if (random(2)) save([path]);
        });
      }
      const [command, named] = randomCommand();
      if (kind === 3) return pi.route({ agent: "worker", task: `$ ${command}`, expectChanges: false });
      await pi.call("bash", { command }, async () => {
        if (random(2)) save([named]);
        if (named && random(2)) {
          save([], named);
          await pi.sampled();
        }
        execFileSync("bash", ["-c", command], { cwd: sandbox.project });
        if (named && random(2)) await pi.sampled().then(() => save([], named));
      });
      // The look after the command has not been taken yet.
      if (random(2)) await pi.tick().then(() => save([], named));
    }

    const points = [];
    for (let round = 0; round < 7; round++) {
      points.push({ at: await pi.prompt(`Prompt ${round}`), part: agentsPart() });
      for (let calls = 1 + random(3); calls > 0; calls--) await act();
      await pi.settle();
      if (random(2)) save();
      if (random(4) === 0) await pi.dieDuringCall();
      if (random(3) === 0) continue;

      const [before, now, point] = [tree(), await pi.tick(), pick(points)];
      if (random(2)) await pi.dieAfter(random(160), () => pi.moveTo(point.at));
      const told = await pi.moveTo(point.at);
      assert.deepEqual(agentsPart(), point.part, `round ${round}: ${told}`);
      for (const [file, line] of saved) assert.ok(read(file)?.includes(line), `${file} has lost ${line}`);
      if (random(3) === 0) continue;
      const toldAgain = await pi.moveTo(now);
      assert.deepEqual(tree(), before, `round ${round}: ${toldAgain}`);
    }
  });
}
