// The tools `read` and `ls`.
import { fromArgument, partsOf, resolve } from "../workspace/paths.ts";
import { type Storage, toBase64, toText, utf16Of } from "../workspace/storage.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { fitting, listing, MAX_CHARACTERS, number, text, tool } from "./tool.ts";

const MAX_LINES = 2000;
/** The largest image that providers accept once it is in base64. */
const MAX_IMAGE_BYTES = 3_500_000;
const IMAGE_STARTS = { png: /^\x89PNG/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };

export const readTool = ({ reading }: Workspace) =>
  tool<{ path: string; offset?: number; limit?: number }>({
    name: "read",
    description: `Read a text file, or an image (png, jpg, gif, webp). Text is cut after ${MAX_LINES} lines or 50KB; continue with offset.`,
    properties: {
      path: text("The file, relative to the project"),
      offset: number("The first line to read, counted from 1"),
      limit: number("The most lines to read"),
    },
    required: ["path"],
    async run({ path, offset = 1, limit = MAX_LINES }) {
      const bytes = await reading((storage) => readAsTyped(storage, fromArgument(path)));
      if (!bytes) throw new Error(`There is no file ${path}.`);
      const start = String.fromCharCode(...bytes.subarray(0, 12));
      const [format] = Object.entries(IMAGE_STARTS).find(([, pattern]) => pattern.test(start)) ?? [];
      if (format && bytes.length > MAX_IMAGE_BYTES) throw new Error(`${path} is too large an image to send.`);
      if (format) return [{ type: "image", data: toBase64(bytes), mimeType: `image/${format}` }];
      if (utf16Of(bytes)) throw new Error(`${path} is UTF-16 text. It can be read once it is saved as UTF-8.`);
      if (bytes.includes(0)) throw new Error(`${path} is neither text nor an image.`);
      const content = toText(bytes);
      if (content === undefined) throw new Error(`${path} is not UTF-8 text.`);
      return excerpt(content.split("\n"), Math.max(1, Math.floor(offset)), Math.max(1, limit));
    },
  });

/** macOS puts U+202F in the names of screenshots and decomposes accents, and a model types neither. */
const asTyped = (name: string) =>
  name
    .normalize("NFC")
    .replace(/[\u00a0\u202f]/g, " ")
    .replaceAll("’", "'");

/** Reads the file of that name, or else the only one whose name looks the same. */
async function readAsTyped(storage: Storage, path: string): Promise<Uint8Array | undefined> {
  const exact = await storage.read(path);
  if (exact) return exact;
  let found = "/";
  for (const part of partsOf(path)) {
    const isThere = (await storage.stat(resolve(found, part))) !== undefined;
    const names = isThere ? [part] : (await storage.list(found)).map((entry) => entry.name);
    const [name, another] = names.filter((it) => asTyped(it) === asTyped(part));
    if (name === undefined || another !== undefined) return undefined;
    found = resolve(found, name);
  }
  return storage.read(found);
}

function excerpt(lines: string[], first: number, limit: number): string {
  if (first > lines.length) throw new Error(`The offset ${first} is beyond the file's ${lines.length} lines.`);
  const rest = lines.slice(first - 1);
  const shown = fitting(rest, Math.min(limit, MAX_LINES));
  if (shown.length === rest.length) return shown.join("\n") || "(empty)";
  if (shown.length === 0) {
    return `${rest[0]?.slice(0, MAX_CHARACTERS)}\n\n[Line ${first} is cut here. Use offset=${first + 1} to continue.]`;
  }
  const last = first + shown.length - 1;
  return `${shown.join("\n")}\n\n[Lines ${first}-${last} of ${lines.length}. Use offset=${last + 1} to continue.]`;
}

export const lsTool = ({ reading }: Workspace) =>
  tool<{ path?: string; limit?: number }>({
    name: "ls",
    description: "List a folder in alphabetical order, dotfiles included. Folders end in '/'.",
    properties: { path: text("The folder (default: the project)"), limit: number("The most entries (default: 500)") },
    required: [],
    run: ({ path, limit = 500 }) =>
      reading(async (storage) => {
        const folder = fromArgument(path);
        if ((await storage.stat(folder))?.kind !== "folder") throw new Error(`There is no folder ${path}.`);
        const names = (await storage.list(folder)).map(({ name, kind }) => (kind === "folder" ? `${name}/` : name));
        return listing(names.sort(new Intl.Collator("en").compare), limit, "(empty directory)");
      }),
  });
