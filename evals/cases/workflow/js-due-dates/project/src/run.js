import { formatItem, formatList } from "./format.js";
import { load, save } from "./store.js";

export function run(file, [command, ...words]) {
  const items = load(file);
  if (command === "list") return formatList(items);
  if (command === "add") {
    const item = { id: items.length + 1, done: false, title: words.join(" ") };
    save(file, [...items, item]);
    return formatItem(item);
  }
  if (command === "done") {
    const item = items.find(({ id }) => id === Number(words[0]));
    if (!item) throw new RangeError(`No item ${words[0]}`);
    item.done = true;
    save(file, items);
    return formatItem(item);
  }
  throw new RangeError(`Unknown command ${command}`);
}
