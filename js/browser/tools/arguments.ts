// Mends a file tool's arguments before the agent checks them against the schema.
import { below, PROJECT, withSlashes } from "../workspace/paths.ts";

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Drops nulls, so that they are reported as missing. The agent's check would turn one into the text "null". */
export function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, it]) => (it === null ? [] : [[key, withoutNulls(it)]])),
  );
}

/** The same file, named from the project's folder, which is how a page's own hooks and tools know it. */
export function withProjectPath<Args>(args: Args): Args {
  const rest = isRecord(args) && typeof args.path === "string" ? below(PROJECT, args.path) : undefined;
  if (rest === undefined) return args;
  // Without `./`, such a name could be read as the home folder, a drive or a mention.
  return { ...args, path: /^[~@]|:/.test(rest) ? `./${rest}` : rest || "." };
}

/** The same object, unless its path has a backslash. */
export function withPlainPath<Args>(args: Args): Args {
  if (!isRecord(args) || typeof args.path !== "string" || !args.path.includes("\\")) return args;
  return { ...args, path: withSlashes(args.path) };
}
