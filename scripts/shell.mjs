// Running programs from the project's scripts. These files are plain JavaScript because they
// must start on whatever Node is installed, before a newer one has been fetched.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("..", import.meta.url));

/** A failure that is shown as a message, without a stack. */
export class TaskError extends Error {}

/**
 * Progress goes to stderr, so that `npm pack --json` and the like stay parsable.
 * @param {string} message
 */
export function say(message) {
  console.error(`[chalin] ${message}`);
}

/**
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnSyncOptions} [options]
 */
export function run(program, args, options = {}) {
  const { status, signal, error } = spawnSync(program, args, { cwd: root, stdio: "inherit", ...options });
  if (status !== 0) {
    throw new TaskError(
      `\`${[program, ...args].join(" ")}\` failed: ${error?.message ?? signal ?? `exit code ${status}`}`,
    );
  }
}

/**
 * What a program prints, or nothing if it is missing or fails.
 * @param {string} program
 * @param {string[]} args
 * @param {import("node:child_process").SpawnSyncOptions} [options]
 * @returns {string | undefined}
 */
export function output(program, args, options = {}) {
  const { status, stdout } = spawnSync(program, args, { cwd: root, ...options, encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}
