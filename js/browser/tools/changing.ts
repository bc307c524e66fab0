// The tools `edit` and `write`.
import { fromArgument, parentOf } from "../workspace/paths.ts";
import { toBytes, toText } from "../workspace/storage.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { text, tool } from "./tool.ts";

interface Edit {
  oldText: string;
  newText: string;
}

const PATH = text("The file, relative to the project");

export const writeTool = ({ writing }: Workspace) =>
  tool<{ path: string; content: string }>({
    name: "write",
    description: "Create or replace a file. The folders above it are made.",
    properties: { path: PATH, content: text("All that the file is to hold") },
    required: ["path", "content"],
    run: ({ path, content }, signal) =>
      writing(async (storage) => {
        signal?.throwIfAborted();
        const file = fromArgument(path);
        if (parentOf(file) === "/" || path.endsWith("/"))
          throw new Error(`"${path}" names a folder. Give a file's path.`);
        await storage.write(file, toBytes(content));
        return `Wrote ${path}.`;
      }),
  });

export const editTool = ({ writing }: Workspace) =>
  tool<{ path: string; edits: Edit[] }>({
    name: "edit",
    description: "Replace exact passages of one file. Either all edits are made or none.",
    properties: {
      path: PATH,
      edits: {
        type: "array",
        description: "Each is matched against the file as it was. They must not overlap.",
        items: {
          type: "object",
          required: ["oldText", "newText"],
          properties: { oldText: text("Text that occurs exactly once"), newText: text("What takes its place") },
        },
      },
    },
    required: ["path", "edits"],
    reshape: asList,
    run: ({ path, edits }, signal) =>
      writing(async (storage) => {
        const bytes = await storage.read(fromArgument(path));
        const before = bytes && toText(bytes);
        if (before === undefined) throw new Error(bytes ? `${path} is not UTF-8 text.` : `There is no file ${path}.`);
        const after = applyEdits(before, edits);
        if (after === before) throw new Error(`The edits would leave ${path} as it is.`);
        signal?.throwIfAborted();
        await storage.write(fromArgument(path), toBytes(after));
        return `Edited ${path}.`;
      }),
  });

/** Like Pi, takes a single edit that is given beside the path. */
function asList(args: unknown): unknown {
  const { oldText, newText, ...rest } = (args ?? {}) as Partial<Edit> & { edits?: unknown };
  return oldText === undefined || rest.edits ? args : { ...rest, edits: [{ oldText, newText }] };
}

/** Models write line ends as "\n", whatever the file has. */
function applyEdits(before: string, edits: Edit[]): string {
  const plain = before.replaceAll("\r\n", "\n");
  // The places in `plain` from which a "\r" was removed.
  const gaps = Array.from(before.matchAll(/\r\n/g), ({ index }, earlier) => index - earlier);
  const inFile = (at: number) => at + gaps.filter((gap) => gap < at).length;
  const places = edits.map(({ oldText, newText }, index) => {
    if (!oldText) throw new Error(`edits[${index}].oldText is empty.`);
    const wanted = oldText.replaceAll("\r\n", "\n");
    const at = plain.indexOf(wanted);
    if (at < 0) throw new Error(`edits[${index}].oldText is not in the file. It must match exactly, spaces included.`);
    let count = 0;
    for (let next = at; next >= 0; next = plain.indexOf(wanted, next + 1)) count++;
    if (count > 1) throw new Error(`edits[${index}].oldText occurs ${count} times. Add the text around it.`);
    return { index, start: inFile(at), end: inFile(at + wanted.length), newText };
  });
  let after = "";
  let done = 0;
  for (const { index, start, end, newText } of places.sort((a, b) => a.start - b.start)) {
    if (start < done) throw new Error(`edits[${index}] overlaps another edit. Merge them into one.`);
    // A file may mix line ends, so the new text gets that of the line that it replaces.
    const [lineEnd = "\n"] = /\r?\n/.exec(before.slice(start)) ?? /\r?\n/.exec(before) ?? [];
    after += before.slice(done, start) + newText.replace(/\r?\n/g, lineEnd);
    done = end;
  }
  return after + before.slice(done);
}
