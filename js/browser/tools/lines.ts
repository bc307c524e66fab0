// A text's lines, as `grep` counts them in the page and in its worker.
export const linesOf = (text: string): string[] => text.replace(/\r?\n$/, "").split(/\r?\n/);

/** Call it only in a worker, since a pattern that backtracks may never return. */
export function matchingLines(pattern: RegExp, text: string, most: number): number[] {
  const indexes: number[] = [];
  for (const [index, line] of linesOf(text).entries()) {
    if (indexes.length >= most) break;
    if (pattern.test(line)) indexes.push(index);
  }
  return indexes;
}
