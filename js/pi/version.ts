// Whether the Pi that has loaded Chalin is new enough. This file runs on any Pi, so it imports only types.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

/** scripts/setup.mjs reads this line, so that the tests run on the same version. */
export const OLDEST_PI = "1.10.0";

/** A numeric `localeCompare` would load 2 MB of collation data at each start. */
const sortable = (release: string): string => release.replace(/\d+/g, (number) => number.padStart(9, "0"));

/** What to tell the user of a Pi that Chalin cannot run on. Nothing if it can. */
export function refusal(version: string | undefined, pi: Partial<ExtensionAPI>): string | undefined {
  // A prerelease counts as its release.
  const release = version?.match(/^v?(\d+\.\d+\.\d+)/)?.[1];
  const hasLowerNumber = release !== undefined && sortable(release) < sortable(OLDEST_PI);
  // A fork may have numbers of its own. This function came with the oldest supported Pi, so it tells a fork's age.
  const isOlder = hasLowerNumber && !pi.registerPendingNamespace;
  // Whatever its number, a Pi without this function would lose the costs of every step.
  if (!isOlder && pi.appendUsage) return undefined;

  const found = isOlder
    ? `this is Pi ${version}`
    : `this one (version ${version || "unknown"}) is based on an older Pi`;
  return `Chalin needs Pi ${OLDEST_PI} or later, and ${found}. Update Pi; until then Chalin is off.`;
}

/** Once for each load of the extensions that the user asked for, and not for every new session. */
export function announce(pi: ExtensionAPI, message: string): void {
  pi.on("session_start", ({ reason }, ctx) => {
    if (["new", "resume", "fork"].includes(reason)) return;
    if (ctx.hasUI) ctx.ui.notify(message, "error");
    else console.error(message);
  });
}
