// The ports for time, chance, processes and the network.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import type { System } from "../core/protocol.ts";
import type { PortGroup } from "../core/types.ts";
import { requestJson } from "./json-request.ts";
import { launch, runProcess } from "./process.ts";

export const systemPorts: PortGroup<"process" | "http"> = {
  "http.json": requestJson,
  "process.launch": launch,
  "process.run": (input, { signal }) => runProcess(input, signal),
};

export function currentSystem(): System {
  return { platform: process.platform, userId: process.getuid?.() ?? 0, groupId: process.getgid?.() ?? 0 };
}

/** What Linux knows of a process, or nothing elsewhere. */
function fromProc(read: () => string): string {
  try {
    return read();
  } catch {
    return "";
  }
}

/** The fields of /proc/<pid>/stat from the state on. The name before them may hold spaces. */
function procStat(pid: number): string[] {
  const stat = fromProc(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
}

export function isAlive(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0) && procStat(pid)[0] !== "Z";
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** Tells a process from a later one with the same id, where the system allows. */
export function startTime(pid: number): string {
  return procStat(pid)[19] ?? "";
}

let machineId: string | undefined;

/** The same for all processes that can see each other's ids, and that began under the same host name. */
export function machine(): string {
  machineId ??= createHash("sha256")
    .update(`${hostname()} ${fromProc(() => readlinkSync("/proc/self/ns/pid"))}`)
    .digest("hex");
  return machineId.slice(0, 16);
}

let lastingId: string | undefined;

/** Like `machine`, but the host name is no part of it. Empty where the system has nothing that sets it apart. */
export function lastingMachine(): string {
  if (lastingId === undefined) {
    const id = process.platform === "darwin" ? hardwareOfMac() : runningKernel();
    lastingId = id && createHash("sha256").update(id).digest("hex").slice(0, 16);
  }
  return lastingId;
}

function hardwareOfMac(): string {
  const options = { encoding: "utf8", timeout: 5_000 } as const;
  const { stdout } = spawnSync("/usr/sbin/ioreg", ["-rd1", "-c", "IOPlatformExpertDevice"], options);
  return /"IOPlatformUUID" = "([^"]+)"/.exec(stdout ?? "")?.[1] ?? "";
}

/** Uses the boot id, since machines and containers that were made from one image can share /etc/machine-id. */
function runningKernel(): string {
  return fromProc(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8") + readlinkSync("/proc/self/ns/pid"));
}
