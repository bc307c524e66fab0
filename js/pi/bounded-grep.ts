// Pi's grep reads ripgrep's report on each line as one string, with every match in it, and an
// overlong string ends Pi. So a line is made to match once, and a report that is still too long is cut off.
import type { ChildProcess } from "node:child_process";
import { observing } from "./containment.ts";

const MAX_REPORT_BYTES = 128 << 20;

interface Search {
  pattern: string;
  literal?: boolean;
}

/** Ends a search whose report on one line grows too long. */
export async function withShortReports<T>(grep: () => Promise<T>): Promise<T> {
  let isTooLong = false;
  const limit = (child: ChildProcess) => {
    let length = 0;
    child.stdout?.on("data", (chunk: Buffer) => {
      length = chunk.includes("\n") ? 0 : length + chunk.length;
      if (length < MAX_REPORT_BYTES) return;
      isTooLong = true;
      child.stdout?.destroy();
      child.kill("SIGKILL");
    });
  };
  return observing(limit, grep).catch((error) => {
    throw isTooLong ? new Error("A matching line is too long to search. Leave its file out with `glob`.") : error;
  });
}

export async function boundedGrep<T>(search: Search, grep: (search: Search) => Promise<T>): Promise<T> {
  const attempt = (one: Search) => withShortReports(() => grep(one));
  const pattern = search.literal ? search.pattern.replace(/[\\.+*?()|[\]{}^$]/g, "\\$&") : search.pattern;
  try {
    return await attempt({ ...search, pattern: `(?:${pattern})(?-u:.*)`, literal: false });
  } catch (error) {
    // The model should read what is wrong with its own pattern.
    if (!String(error).includes("regex")) throw error;
    return attempt(search);
  }
}
