// Runs the benchmarks that are named, or all of them. Each sets the exit code if it misses a target.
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
