import { defaults } from "./defaults.js";
import { merge } from "./merge.js";
import { shops } from "./shops.js";

export function settingsFor(shop) {
  return merge(defaults, shops.get(shop) ?? {});
}
