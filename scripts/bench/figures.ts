// What every benchmark does with its samples.

export const median = (samples: number[]): number =>
  samples.toSorted((a, b) => a - b)[samples.length >> 1] ?? Number.NaN;

export const whole = (value: number): string => Math.round(value).toLocaleString("en");

/** The median, then the least and the most. */
export const spread = (samples: number[]): string =>
  `${whole(median(samples))} (${whole(Math.min(...samples))} to ${whole(Math.max(...samples))})`;

export async function time(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** A missed target fails the command, but the other benchmarks still run. */
export function judge(figures: string, isMet: boolean): void {
  console.log(`  ${figures}: ${isMet ? "met" : "MISSED"}`);
  if (!isMet) process.exitCode = 1;
}

/** Prints a line for each row of milliseconds, and gives their medians. */
export function printTimes(rows: Record<string, number[]>): number[] {
  for (const [name, times] of Object.entries(rows)) console.log(`  ${name.padEnd(22)} ${spread(times)} ms`);
  return Object.values(rows).map(median);
}
