// Where the checkout and the Pi under test are.
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));

/** `CHALIN_TEST_PI` names the `cli.js` of another installed Pi. */
export const PI = resolve(
  process.env.CHALIN_TEST_PI || join(CHECKOUT, "node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js"),
);
