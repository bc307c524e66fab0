export function formatItem(item) {
  return `${item.id}. [${item.done ? "x" : " "}] ${item.title}`;
}

export function formatList(items) {
  return items.map(formatItem).join("\n") || "Nothing to do";
}
