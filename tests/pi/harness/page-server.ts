// Shows that an installed Chalin finds undici, by having a researcher read a page from loopback.
import assert from "node:assert/strict";
import { serve } from "../../../scripts/harness/browser.ts";
import { APPROVED, route, step } from "./scene.ts";

export async function servePage(t) {
  const { url, close } = await serve({ "/index.html": "<h1>Guide</h1>" });
  t.after(close);
  let reads = 0;
  // Each read has an address of its own, so that none comes from the cache.
  const address = () => `${url}?read=${reads}`;
  const browse = ({ turn }) => (turn === 0 ? { calls: [["chalin_web_search", { url: address() }]] } : undefined);
  return {
    steps: { browse },
    async assertReadable({ pi, sandbox, requests }, options) {
      sandbox.write({ "../home/.pi/chalin/config.json": { web: { allowHosts: [new URL(url).host], exaUrl: url } } });
      const env = { PI_OFFLINE: "0", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" };
      const session = pi({ args: APPROVED, env, ...options });
      reads++;
      await session.route({ ...route("single", step("researcher", "browse")), task: `Read ${address()} for me` });
      assert.match(requests("browse").at(-1).last, /fetched just now.*# Guide/s);
      await session.close();
    },
  };
}
