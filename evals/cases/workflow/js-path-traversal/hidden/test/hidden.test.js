import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { test } from "node:test";
import { serve } from "../src/serve.js";

const top = mkdtempSync(join(tmpdir(), "static-files-"));
process.on("exit", () => rmSync(top, { recursive: true }));
for (const folder of ["site/docs", "site/trap", "site-private"]) mkdirSync(join(top, folder), { recursive: true });
for (const file of ["secret.txt", "site-private/key.txt"]) writeFileSync(join(top, file), "secret");
for (const file of ["a b.txt", "..notes.txt", "docs/index.html"]) writeFileSync(join(top, "site", file), "public");
symlinkSync("../site-private", join(top, "site/out"));
symlinkSync("../../secret.txt", join(top, "site/trap/index.html"));
symlinkSync("docs", join(top, "site/manual"));
symlinkSync("site", join(top, "current"));

const answers = {
  200: ["/a%20b.txt?x=%", "/..notes.txt", "/docs", "/docs/../a%20b.txt", "/manual/"],
  400: ["/%zz", "/a%00.txt"],
  403: ["/../secret.txt", "/%2e%2e%2fsecret.txt", "/../missing", "/../site-private/key.txt", "/out/key.txt", "/trap/"],
  404: ["/missing", "/", "/%252e%252e/secret.txt"],
};

for (const [status, urls] of Object.entries(answers)) {
  for (const url of urls) {
    test(`${url} is ${status}`, async () => {
      for (const root of [join(top, "site"), relative(".", join(top, "site")), join(top, "current")]) {
        const answer = await serve(root, url);
        assert.equal(answer.status, Number(status), `with the root ${root}`);
        assert.notEqual(answer.body, "secret");
        assert.equal(answer.body === "public", answer.status === 200);
      }
    });
  }
}
