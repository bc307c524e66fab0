export function parseCsv(text) {
  const field = /(?:"((?:[^"]|"")*)"|(?!")([^,\n]*?))(,|\r?\n|$)/y;
  field.lastIndex = text.startsWith("\uFEFF") ? 1 : 0;
  const rows = [];
  let row = [];
  while (field.lastIndex < text.length || row.length > 0) {
    const offset = field.lastIndex;
    const match = field.exec(text);
    if (!match) throw new SyntaxError(`Badly quoted field at offset ${offset}`);
    const [, quoted, bare, end] = match;
    row.push(bare ?? quoted.replaceAll('""', '"'));
    if (end === ",") continue;
    if (row.length > 1 || bare !== "") rows.push(row);
    row = [];
  }
  return rows;
}
