// Runs the benchmarks that are named, or all of them. One that misses a target sets the exit code.
import { availableParallelism, cpus } from "node:os";

const BENCHMARKS = [
  "size",
  "overhead",
  "scale",
  "leaks",
  "memory",
  "fitting",
  "caching",
  "worktrees",
  "dependencies",
  "discovery",
  "checkpoints",
];
const wanted = process.argv.slice(2);

console.log(`${availableParallelism()} cores, ${cpus()[0]?.model}, Node ${process.version}`);
for (const name of wanted.length > 0 ? wanted : BENCHMARKS) {
  if (!BENCHMARKS.includes(name))
    throw new Error(`There is no benchmark "${name}". Benchmarks: ${BENCHMARKS.join(", ")}.`);
  await import(`./${name}.ts`);
}
