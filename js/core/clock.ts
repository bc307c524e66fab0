// The ports for time and chance, which are the same in every runtime.
import type { PortGroup } from "./types.ts";

export const clockPorts: PortGroup<"clock" | "random"> = {
  "clock.sleep": ({ ms }, { signal }) =>
    new Promise((resolve) => {
      const timer = setTimeout(resolve, ms);
      signal.addEventListener("abort", () => resolve(clearTimeout(timer)));
    }),
  "random.next": () => crypto.getRandomValues(new Uint32Array(1))[0] ?? 0,
};
