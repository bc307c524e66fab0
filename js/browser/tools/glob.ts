// Wildcards, as in a glob and in .gitignore. As a regular expression, `*a*a*a*a*a*a*a*b` would backtrack for
// hours. Here all readings of a pattern advance together, so a match costs the pattern's length times the path's.
const TOKEN = /\\.|(?<=^|\/)\*\*(?:\/|$)|\*+|\[[!^]?[^\]]+\]|./gsu;
const MAX_GLOB_CHARACTERS = 4096;

/** From the places in a path that the pattern has reached to those after one more token. Both ascend. */
type Advance = (places: number[], path: string[]) => number[];
type Step = Advance | "{" | "," | "}";

/** A pattern with no slash matches a name at any depth. */
export function globMatcher(glob: string): (path: string) => boolean {
  if (glob.length > MAX_GLOB_CHARACTERS) throw new Error(`A glob may have ${MAX_GLOB_CHARACTERS} characters at most.`);
  const [steps, isForNames] = [stepsOf(glob.replace(/^\.?\//, "")), !glob.includes("/")];
  return (path) => matches(steps, [...(isForNames ? path.slice(path.lastIndexOf("/") + 1) : path)]);
}

function stepsOf(glob: string): Step[] {
  let depth = 0;
  const steps = Array.from(glob.matchAll(TOKEN), ({ 0: token, index }): Step => {
    if (token === "**/") return anyFolders;
    if (token.startsWith("*")) return token === "**" && index + 2 === glob.length ? anyRest : anyInName;
    if (token === "?") return one(() => true);
    if (token.length > 2 && token.startsWith("[")) {
      const set = new RegExp(token.replace(/^\[!/, "[^"));
      return one((character) => set.test(character));
    }
    if ((token === "{" && glob.includes("}", index)) || (depth > 0 && (token === "," || token === "}"))) {
      depth += { "{": 1, ",": 0, "}": -1 }[token];
      return token;
    }
    const wanted = token.replace(/^\\(?=.)/s, "");
    return (places, path) => places.filter((at) => path[at] === wanted).map((at) => at + 1);
  });
  return [...steps, ...Array<Step>(depth).fill("}")];
}

function matches(steps: Step[], path: string[]): boolean {
  const groups: { before: number[]; after: Set<number> }[] = [];
  let places = [0];
  for (const step of steps) {
    const group = groups.at(-1);
    if (places.length === 0 && !group) return false;
    if (typeof step === "function") places = step(places, path);
    else if (step === "{") groups.push({ before: places, after: new Set() });
    else if (group) {
      for (const at of places) group.after.add(at);
      places = step === "," ? group.before : [...group.after].sort((a, b) => a - b);
      if (step === "}") groups.pop();
    }
  }
  return places.at(-1) === path.length;
}

function one(fits: (character: string) => boolean): Advance {
  return (places, path) => places.filter((at) => (path[at] ?? "/") !== "/" && fits(path[at] ?? "")).map((at) => at + 1);
}

const anyRest: Advance = (places, path) => (places.length > 0 ? [path.length] : []);

/** Keeps the places, and adds the later ones that `isReached`. */
function sweep(isReached: (before: string | undefined, wasReached: boolean) => boolean): Advance {
  return (places, path) => {
    const reached: number[] = [];
    for (let [at, next] = [places[0] ?? Infinity, 0]; at <= path.length; at++) {
      const isKept = places[next] === at;
      if (isKept) next++;
      if (isKept || isReached(path[at - 1], reached.at(-1) === at - 1)) reached.push(at);
    }
    return reached;
  };
}

const anyInName = sweep((before, wasReached) => wasReached && before !== "/");
const anyFolders = sweep((before) => before === "/");
