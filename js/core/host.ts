// The ports that a host of `createChalin` may give. The others of the core's table serve Pi's own
// session and panels, and are no part of the stable API.
import type { Pages, Port } from "./types.ts";

/**
 * A plain object of ports. Each gets its input and a request, whose `signal` fires when the reply is no
 * longer wanted, and may be async. Paths are absolute, with forward slashes.
 */
export interface Host {
  /** Where the project and the user's files are, and whether a person can be asked. */
  "session.facts": Port<"session.facts">;
  /** Null for a path at which nothing is. */
  "files.stat": Port<"files.stat">;
  /** Throws a `PortError` of the kind `notFound` for a missing folder. */
  "files.list": Port<"files.list">;
  /** Follows every link, also on the way to a missing file. The guard judges paths by this. */
  "files.resolve": Port<"files.resolve">;
  /** Throws a `PortError` of the kind `notFound` or `tooLarge`. */
  "files.read": Port<"files.read">;
  /** In the order of the requests. The modes `create` and `createPrivate` throw a `PortError` of the kind `exists`. */
  "files.write": Port<"files.write">;
  "files.remove": Port<"files.remove">;
  /** How the core observes which files a step has changed. */
  "files.digest": Port<"files.digest">;
  "models.list": Port<"models.list">;
  /** One request, with messages in Pi's format. The core fits, times out and retries it. */
  "models.complete": Port<"models.complete">;
  /** The tools for steps. The guard knows read, ls, grep, find, bash, edit and write, with Pi's arguments. */
  "tools.list": Port<"tools.list">;
  /** Runs a call that the guard has let through. */
  "tools.run": Port<"tools.run">;

  /** Needs `hasUi` among the facts. Without it, a route that needs approval does not run. */
  "ui.ask"?: Port<"ui.ask">;
  /** Without it, no answer to an interview can be typed. */
  "ui.input"?: Port<"ui.input">;
  /** Warnings, and the answers to commands. */
  "ui.show"?: Port<"ui.show">;
  /** Diffs and other answers that no model may see. */
  "ui.card"?: Port<"ui.card">;
  /** Hands the user an export. Without it, that is written to a file in the project. */
  "ui.download"?: Port<"ui.download">;
  "ui.progress"?: Port<"ui.progress">;

  /** Without it, no environment variable is set. */
  "session.variables"?: Port<"session.variables">;
  /** Without it, steps get the prompt last given to `preparePrompt`, and no context files. */
  "session.conversation"?: Port<"session.conversation">;
  /** The conversation that advisors and some steps read. */
  "session.messages"?: Port<"session.messages">;
  /** Without it, steps are told that the user's pictures were left out. */
  "session.pictures"?: Port<"session.pictures">;
  /** Adds a message to the conversation. Without it, that goes to `ui.show` and nothing runs in the background. */
  "session.post"?: Port<"session.post">;
  /** Without it, usage shows in results and in `/chalin cost` only. */
  "models.recordUsage"?: Port<"models.recordUsage">;
  /** Gets an event when a run or a step starts or ends, and for each verdict. */
  "events.emit"?: Port<"events.emit">;
  /** The user's settings for retries, silence and pictures. Without it, the defaults apply. */
  "models.settings"?: Port<"models.settings">;
  /** Open for as long as a step or an advisor makes requests with one cache key. */
  "models.keepConnection"?: Port<"models.keepConnection">;

  /** Without it, nothing keeps two processes out of one run. */
  "files.lock"?: Port<"files.lock">;
  /** Without it, a run does not notice that its folder has moved. */
  "files.identify"?: Port<"files.identify">;
  /** Without it, files are moved by reading and writing them. */
  "files.move"?: Port<"files.move">;
  /** Runs git, which worktrees, diffs and undo need, and advisors that are programs. */
  "process.run"?: Port<"process.run">;
  /** These four serve worktrees, undo and cleaning up. */
  "files.makeFolder"?: Port<"files.makeFolder">;
  "files.makeLinks"?: Port<"files.makeLinks">;
  "files.removeFolder"?: Port<"files.removeFolder">;
  "files.setPermissions"?: Port<"files.setPermissions">;

  /** Memory needs these two and `pages`. */
  "database.identify"?: Port<"database.identify">;
  "database.lock"?: Port<"database.lock">;
  pages?: Pages;
}

export const REQUIRED_PORTS = [
  "session.facts",
  "files.stat",
  "files.list",
  "files.resolve",
  "files.read",
  "files.write",
  "files.remove",
  "files.digest",
  "models.list",
  "models.complete",
  "tools.list",
  "tools.run",
] as const satisfies (keyof Host)[];
