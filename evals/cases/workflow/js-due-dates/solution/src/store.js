// One item a line: id, state and title, separated by tabs. The title is last because it may hold tabs itself.
// A due date follows the state after a colon, where no title can be mistaken for it.
export function load(file) {
  return file.text
    .split("\n")
    .filter(Boolean)
    .map((line) => {
      const [id, marks, ...title] = line.split("\t");
      const [state, due] = marks.split(":");
      return { id: Number(id), done: state === "done", due, title: title.join("\t") };
    });
}

export function save(file, items) {
  const marks = ({ done, due }) => `${done ? "done" : "open"}${due ? `:${due}` : ""}`;
  file.text = items.map((item) => `${item.id}\t${marks(item)}\t${item.title}\n`).join("");
}
