// An extension whose command says how many bytes of data Pi still holds after a full garbage collection.
import { setTimeout as sleep } from "node:timers/promises";
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function probe(pi: ExtensionAPI): void {
  setFlagsFromString("--expose-gc");
  const collect: () => void = runInNewContext("gc");
  pi.registerCommand("probe", {
    async handler(_args, ctx) {
      // Buffers and weak references are let go only after a turn of the event loop.
      for (let round = 0; round < 3; round++) {
        await sleep(50);
        collect();
      }
      // Without the spaces of compiled code, which grows as long as the engine finds more to optimise.
      const spaces = getHeapSpaceStatistics().filter((space) => !/code|trusted/.test(space.space_name));
      const heap = spaces.reduce((sum, space) => sum + space.space_used_size, 0);
      ctx.ui.notify(String(heap + process.memoryUsage().external));
    },
  });
}
