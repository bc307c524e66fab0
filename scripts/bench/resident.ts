// The resident memory of a running Pi, as Linux reports it. The programs that it starts are not counted.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import type { PiProcess } from "../harness/pi-process.ts";

if (!existsSync("/proc/self/clear_refs")) throw new Error("This benchmark reads memory from /proc, so it needs Linux.");

function megabytes(pi: PiProcess, field: "VmRSS" | "VmHWM"): number {
  const status = readFileSync(`/proc/${pi.child.pid}/status`, "utf8");
  return (Number(status.match(`${field}:\\s*(\\d+) kB`)?.[1]) * 1024) / 1e6;
}

export const resident = (pi: PiProcess): number => megabytes(pi, "VmRSS");

export const openFiles = (pi: PiProcess): number => readdirSync(`/proc/${pi.child.pid}/fd`).length;

/** How far the peak during `work` was above the memory before it. */
export async function peakGrowth(pi: PiProcess, work: () => Promise<unknown>): Promise<number> {
  const RESET_THE_PEAK = "5";
  writeFileSync(`/proc/${pi.child.pid}/clear_refs`, RESET_THE_PEAK);
  const before = resident(pi);
  await work();
  return megabytes(pi, "VmHWM") - before;
}
