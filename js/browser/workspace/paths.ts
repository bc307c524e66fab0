// The workspace has a root of its own, with two folders in it. Paths are absolute and use forward slashes.
export const PROJECT = "/project";
export const HOME = "/home";

export const partsOf = (path: string): string[] => path.split("/").filter(Boolean);
export const nameOf = (path: string): string => partsOf(path).at(-1) ?? "";
export const parentOf = (path: string): string => resolve(path, "..");
/** No name in OPFS can have a backslash, so it can only be Windows's separator. */
export const withSlashes = (path: string): string => path.replaceAll("\\", "/");
/** A drive or a URL, which `resolve` would take for a folder's name. */
export const hasForeignRoot = (path: string): boolean => /^(?:[a-z]:\/|[a-z]+:\/\/)/i.test(path);

export function resolve(folder: string, path: string): string {
  const parts: string[] = [];
  for (const part of partsOf(path.startsWith("/") ? path : `${folder}/${path}`)) {
    if (part === "..") parts.pop();
    else if (part !== ".") parts.push(part);
  }
  return `/${parts.join("/")}`;
}

/** The path from the folder on, which is empty for the folder itself, or nothing if it is elsewhere. */
export function below(folder: string, path: string): string | undefined {
  const start = folder.endsWith("/") ? folder : `${folder}/`;
  return `${path}/`.startsWith(start) ? path.slice(start.length) : undefined;
}

/** The path that a tool's argument names. Every character counts as it is, as for the core's guard. */
export function fromArgument(argument = "."): string {
  const path = resolve(PROJECT, argument.replace(/^~(?=\/|$)/, HOME));
  const isInside = path === "/" || [PROJECT, HOME].some((folder) => below(folder, path) !== undefined);
  if (hasForeignRoot(argument) || !isInside) {
    throw new Error(`${argument} is outside the project, which is ${PROJECT}. Give a path relative to it.`);
  }
  return path;
}
