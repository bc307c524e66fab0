export function takeDue(words) {
  const at = words.indexOf("--due");
  if (at < 0) return { title: words.join(" ") };
  const due = words[at + 1] ?? "";
  if (new Date(due).toJSON()?.slice(0, 10) !== due) throw new RangeError("--due needs a day, as YYYY-MM-DD");
  return { title: words.toSpliced(at, 2).join(" "), due };
}

export function overdue(items, today) {
  return items.filter(({ done, due }) => !done && due && due < today).sort((a, b) => a.due.localeCompare(b.due));
}
