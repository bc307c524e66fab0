// Narrows and ranks the rows of a list by what the user types.
import type { Row } from "../protocol.ts";

/** Gives the rows whose label has the query's letters in order, best first. Pi's terminal has such a filter. */
export type FuzzyFilter = (rows: Row[], query: string, labelOf: (row: Row) => string) => Row[];

/** In a longer label almost any letters would match loosely. */
const LONGEST_FUZZY_LABEL = 64;

/** First the labels that have the words, then the rows that do, then fuzzy matches. A group stays together. */
export function matchingRows(rows: Row[], query: string, fuzzyFilter?: FuzzyFilter): Row[] {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return rows;
  const hasWords = (text: string) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
  const short = rows.filter((row) => row.label.length <= LONGEST_FUZZY_LABEL);
  const fuzzy = fuzzyFilter?.(short, query, (row) => row.label) ?? [];
  const found = new Set([
    ...[...fuzzy, ...rows].filter((row) => hasWords(row.label)),
    ...rows.filter((row) => hasWords(`${row.label} ${row.cells.join(" ")} ${row.group}`)),
    ...fuzzy,
  ]);
  return [...Map.groupBy(found, (row) => row.group).values()].flat();
}
