// What tests compare before and after writers have worked.
import * as fs from "node:fs";
import { join, relative } from "node:path";

/** Each file's permissions and bytes by its path, but for git's and Chalin's own. */
export function contents(folder) {
  const entries = fs
    .readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory());
  const paths = entries
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => !/\/\.(git|pi-chalin)(\/|$)/.test(path));
  const content = (path, stats = fs.lstatSync(path)) =>
    stats.isSymbolicLink()
      ? `link ${fs.readlinkSync(path)}`
      : `${stats.mode.toString(8)}\n${fs.readFileSync(path, "latin1")}`;
  const readable = (text) => Buffer.from(text, "latin1").toString();
  return Object.fromEntries(paths.sort().map((path) => [relative(folder, path), readable(content(path))]));
}

/** The user's index, HEAD, branches, stash and hooks. */
export function gitState(sandbox) {
  const git = (name) => join(sandbox.project, ".git", name);
  return [
    fs.readFileSync(git("index")),
    fs.readFileSync(git("HEAD")),
    sandbox.git("for-each-ref"),
    fs.readdirSync(git("hooks")),
  ];
}
