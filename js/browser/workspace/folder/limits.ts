// What of a user's folder is copied into a project, and what never is.

/** Chalin's state in a project. */
export const STATE = ".pi-chalin";
export const LEFT_OUT = [".git", "node_modules", STATE];
export const LARGEST_FILE = 2 * 1024 * 1024;
export const MOST_FILES = 5000;
export const TOO_LARGE = "over 2 MB";
export const TOO_MANY = `The folder has over ${MOST_FILES} files. Choose a smaller one.`;

/** Also true for the other spellings that lead to these folders on macOS and Windows, such as `.GIT` and `git~1`. */
export function isLeftOut(name: string): boolean {
  const plain = name.toLowerCase().replace(/\p{Cf}|[. ]*(?::.*)?$/gu, "");
  return LEFT_OUT.includes(plain) || /^(?:git|node_m|pi-cha)~\d$/.test(plain);
}
