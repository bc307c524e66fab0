import { createHash } from "node:crypto";

export function codeFor(url) {
  return createHash("sha256").update(url).digest("base64url").slice(0, 7);
}
