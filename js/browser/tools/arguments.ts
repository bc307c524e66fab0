// Mends a file tool's arguments before the agent checks them against the schema.
import { withSlashes } from "../workspace/paths.ts";

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The check would turn a null into the text "null", and that would be written. Left out, it is reported as missing. */
export function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).flatMap(([key, it]) => (it === null ? [] : [[key, withoutNulls(it)]])),
  );
}

/** The same object, unless its path has a backslash. */
export function withPlainPath<Args>(args: Args): Args {
  if (!isRecord(args) || typeof args.path !== "string" || !args.path.includes("\\")) return args;
  return { ...args, path: withSlashes(args.path) };
}
