// The usual size of each job and about ten times that, in real Pi. Neither time nor memory may grow
// faster than the work.
import { chalin } from "./contenders.ts";
import { judge, median, time, whole } from "./figures.ts";
import { inPi } from "./fresh-pi.ts";
import { peakGrowth } from "./resident.ts";
import { JOBS, type Job, longPromptInBarePi } from "./scale-jobs.ts";

const SAMPLES = 3;
/** Below this, growth in memory is the garbage collector's whim. */
const LEAST_MEGABYTES = 10;

const extension = chalin.install();

async function measure(
  { script = () => ({ text: "Done." }), args = [], prepare, run }: Job,
  loaded = extension,
): Promise<number[]> {
  const [times, peaks]: [number[], number[]] = [[], []];
  for (let sample = 0; sample < SAMPLES; sample++) {
    await inPi({ script, args: [...loaded, ...args], prepare }, async (fresh) => {
      peaks.push(await peakGrowth(fresh.pi, async () => times.push(await time(() => run(fresh)))));
    });
  }
  return [median(times), median(peaks)];
}

console.log(`\nTen times the usual size: time, and peak memory above idle; median of ${SAMPLES}`);
for (const [name, usual, large, job] of JOBS) {
  const [[ms = 0, mb = 0], [largeMs = 0, largeMb = 0]] = [await measure(job(usual)), await measure(job(large))];
  const growth = Math.max(largeMs / ms, largeMb / Math.max(mb, LEAST_MEGABYTES));
  judge(
    `${whole(usual)} and ${whole(large)} ${name}: ${whole(ms)} and ${whole(largeMs)} ms, ${whole(mb)} and ${whole(largeMb)} MB`,
    growth <= large / usual,
  );
}
const [bareMs = 0, bareMb = 0] = await measure(longPromptInBarePi(300), []);
console.log(`  For comparison, 300 turns of bare Pi's own agent: ${whole(bareMs)} ms, ${whole(bareMb)} MB`);
