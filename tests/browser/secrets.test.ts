// Taking keys out of a reply needs no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { createModels } from "@earendil-works/pi-ai";
import { withoutKeys } from "../../js/browser/secrets.ts";

test("a key in the base URL's query is taken out as it was sent", async () => {
  for (const key of ["Ab3+x9Q/k2+Lm0Zp==", "Ab3%2Bx9Q/k2Lm0Zp77", "sk%2dlive%2d12345678"]) {
    const path = `/v1?v=2&key=${key}`;
    const model = { provider: "scripted", baseUrl: `https://example.com${path}` };
    const errorMessage = `Cannot POST ${path}`;
    const errorBody = JSON.stringify({ error: errorMessage }).replaceAll("/", "\\/");
    const scrubbed = await withoutKeys(createModels(), model, { message: { errorMessage }, errorBody });
    assert.equal(scrubbed.message.errorMessage, "Cannot POST /v1?v=2&key=[key]");
    assert.deepEqual(JSON.parse(scrubbed.errorBody), { error: scrubbed.message.errorMessage });
  }
});
