// Finds an order for the module's functions in which alike ones are neighbours. gzip sees only
// 32 KB back, and the copies of one generic function are nearly the same bytes.

const CODE_SECTION = 10;
/** Functions are alike by the runs of this many bytes that they share. */
const RUN_BYTES = 8;
/** A run that more functions have says nothing about any of them. */
const COMMON = 200;
/** How much of a function's pull is left after each function that follows it. */
const FADING = 0.8;
const WEAKEST_PULL = 0.3;
/** The indices that take one byte, which stay with the functions that are called most. */
const SHORT_INDICES = 128;

/**
 * The module with a name for each function, such that sorting by name gives that order.
 * @param {Buffer} module Without names, and with its most called functions first.
 */
export function namedInOrder(module) {
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(module));
  const imported = imports.filter(({ kind }) => kind === "function").length;
  const order = chain(bodies(module).map(runsOf), Math.max(0, SHORT_INDICES - imported));
  /** @type {Buffer[]} */
  const names = [];
  for (const [place, body] of order.entries()) {
    names[body] = Buffer.concat([leb(imported + body), sized(Buffer.from(`f${String(place).padStart(7, "0")}`))]);
  }
  const functionNames = Buffer.concat([Buffer.of(1), sized(Buffer.concat([leb(names.length), ...names]))]);
  return Buffer.concat([module, Buffer.of(0), sized(Buffer.concat([sized(Buffer.from("name")), functionNames]))]);
}

/**
 * Each next function is the one that shares most with the last few.
 * @param {number[][]} runs Of each function.
 * @param {number} fixed How many at the start stay where they are.
 */
function chain(runs, fixed) {
  /** @type {Map<number, number[]>} */
  const owners = new Map();
  for (const [body, own] of runs.entries()) {
    for (const run of own) owners.get(run)?.push(body) ?? owners.set(run, [body]);
  }
  const placed = new Set([...runs.keys()].slice(0, fixed));
  /** @type {Map<number, number>} */
  const pulls = new Map();
  for (let firstFree = 0; placed.size < runs.length; ) {
    while (placed.has(firstFree)) firstFree++;
    let [next, strongest] = [firstFree, 0];
    for (const [body, pull] of pulls) {
      const strength = pull / Math.sqrt((runs[body]?.length ?? 0) + 8);
      if (strength > strongest) [next, strongest] = [body, strength];
      if (pull * FADING < WEAKEST_PULL) pulls.delete(body);
      else pulls.set(body, pull * FADING);
    }
    placed.add(next);
    pulls.delete(next);
    for (const run of runs[next] ?? []) {
      const others = owners.get(run) ?? [];
      if (others.length > COMMON) continue;
      for (const body of others) if (!placed.has(body)) pulls.set(body, (pulls.get(body) ?? 0) + 1);
    }
  }
  return [...placed];
}

/** @param {Buffer} body */
function runsOf(body) {
  /** @type {Set<number>} */
  const hashes = new Set();
  for (let at = 0; at + RUN_BYTES <= body.length; at++) {
    hashes.add(Math.imul(Math.imul(body.readInt32LE(at), 0x85ebca6b) ^ body.readInt32LE(at + 4), 0x9e3779b1) >> 1);
  }
  return [...hashes];
}

/** @param {Buffer} module */
function bodies(module) {
  let at = 8;
  const number = () => {
    let value = 0;
    for (let shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
      byte = module.readUInt8(at++);
      value |= (byte & 0x7f) << shift;
    }
    return value;
  };
  const part = () => {
    const size = number();
    at += size;
    return module.subarray(at - size, at);
  };
  while (module.readUInt8(at++) !== CODE_SECTION) part();
  number();
  return Array.from({ length: number() }, part);
}

/**
 * @param {number} value
 * @returns {Buffer}
 */
const leb = (value) => (value < 0x80 ? Buffer.of(value) : Buffer.concat([Buffer.of(value | 0x80), leb(value >>> 7)]));

/** @param {Buffer} bytes */
const sized = (bytes) => Buffer.concat([leb(bytes.length), bytes]);
