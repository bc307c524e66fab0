// One item a line: id, state and title, separated by tabs. The title is last because it may hold tabs itself.
export function load(file) {
  return file.text
    .split("\n")
    .filter(Boolean)
    .map((line) => {
      const [id, state, ...title] = line.split("\t");
      return { id: Number(id), done: state === "done", title: title.join("\t") };
    });
}

export function save(file, items) {
  file.text = items.map((item) => `${item.id}\t${item.done ? "done" : "open"}\t${item.title}\n`).join("");
}
