// An extension whose command says how many bytes Pi still holds after a full garbage collection.
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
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
      const { heapUsed, external } = process.memoryUsage();
      ctx.ui.notify(String(heapUsed + external));
    },
  });
}
