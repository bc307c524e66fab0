// What holds a workspace's files.
export interface FileEntry {
  name: string;
  kind: "file" | "folder";
  /** In bytes. */
  size: number;
  /** In milliseconds since 1970. */
  changedAt: number;
}

/** A project's files. Paths are relative to the project and use forward slashes; the project itself is "". */
export interface Files {
  /** Nothing if there is no such file. */
  read(path: string): Promise<Uint8Array | undefined>;
  /** Replaces the file, and makes the folders above it. */
  write(path: string, data: Uint8Array | string): Promise<void>;
  /** What is directly in a folder, in any order. Empty if there is no such folder. */
  list(folder: string): Promise<FileEntry[]>;
  /** Removes a file, or a folder with all that is in it. One that is not there is no failure. */
  remove(path: string): Promise<void>;
}

/** Like `Files`, with absolute paths and all that the core's ports need. */
export interface Storage extends Files {
  write(path: string, data: Uint8Array): Promise<void>;
  stat(path: string): Promise<FileEntry | undefined>;
  append(path: string, data: Uint8Array): Promise<void>;
  makeFolder(path: string): Promise<void>;
}

export const folderEntry = (name: string): FileEntry => ({ name, kind: "folder", size: 0, changedAt: 0 });

export const toBytes = (data: Uint8Array | string): Uint8Array =>
  typeof data === "string" ? new TextEncoder().encode(data) : data;

/** Nothing if the bytes are not UTF-8. A byte order mark stays. */
export function toText(bytes: Uint8Array): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** Nothing unless the bytes start with a byte order mark of UTF-16, as files from PowerShell and Notepad do. */
export function utf16Of([first, second]: Uint8Array): "utf-16le" | "utf-16be" | undefined {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : undefined;
}

export function toBase64(bytes: Uint8Array): string {
  // All bytes at once would be too many arguments.
  const CHUNK = 8192;
  let binary = "";
  for (let at = 0; at < bytes.length; at += CHUNK) binary += String.fromCharCode(...bytes.subarray(at, at + CHUNK));
  return btoa(binary);
}

export function joined(start: Uint8Array | undefined, end: Uint8Array): Uint8Array {
  const whole = new Uint8Array((start?.length ?? 0) + end.length);
  whole.set(start ?? []);
  whole.set(end, start?.length);
  return whole;
}
