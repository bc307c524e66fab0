// A Pi that is too old gets one message, and works on without Chalin.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { OLDEST_PI, refusal } from "../../../js/pi/version.ts";
import { CHECKOUT } from "../../../scripts/harness/sandbox.ts";
import { piScript, UNSUPPORTED_PI } from "../../../scripts/setup.mjs";
import { read } from "../../repo/pages.ts";
import { scene } from "../harness/scene.ts";

const API_OF_1_0 = {};
const API_OF_1_9 = { appendUsage() {} };
const API_OF_1_10 = { ...API_OF_1_9, registerPendingNamespace() {} };

test("a release is judged by its number", () => {
  for (const version of ["1.10.0", "1.10.0-rc.1", "1.100.0", "2.0.0"]) {
    assert.equal(refusal(version, API_OF_1_9), undefined, version);
  }
  for (const version of ["0.99.1", "1.9.1", "1.9.2-nightly.7"]) {
    assert.ok(refusal(version, API_OF_1_9).includes(`needs Pi ${OLDEST_PI} or later, and this is Pi ${version}.`));
  }
});

test("a fork with numbers of its own, or with none, is judged by what it can do", () => {
  for (const version of ["0.0.0", "0.3.1", "15.0.0", "nightly", undefined]) {
    assert.equal(refusal(version, API_OF_1_10), undefined, version);
    assert.ok(refusal(version, API_OF_1_0).includes(version ?? "unknown"), version);
  }
});

test("the README names the oldest Pi", () => {
  assert.ok(read("README.md").includes(`Pi ${OLDEST_PI} or later`));
});

test(`Pi ${UNSUPPORTED_PI} gets one message, and none of Chalin's tools or commands`, async (t) => {
  const { sandbox, requests } = await scene(t);
  const message = `Chalin needs Pi ${OLDEST_PI} or later, and this is Pi ${UNSUPPORTED_PI}. Update Pi; until then Chalin is off.`;
  const start = (...args) =>
    promisify(execFile)(process.execPath, [piScript(UNSUPPORTED_PI), "--extension", CHECKOUT, ...args], {
      cwd: sandbox.project,
      env: sandbox.env,
    });

  const printing = start("--print", "Hello");
  printing.child.stdin.end();
  assert.deepEqual(await printing, { stdout: "Noted.\n", stderr: `${message}\n` });
  assert.deepEqual(requests()[0].tools, ["read", "bash", "edit", "write"]);

  const serving = start("--mode", "rpc");
  serving.child.stdin.write('{"type":"new_session"}\n{"type":"get_commands"}\n');
  let output = "";
  serving.child.stdout.on("data", (chunk) => {
    output += chunk;
    if (output.includes('"new_session"') && output.includes('"get_commands"')) serving.child.stdin.end();
  });
  const lines = (await serving).stdout.trim().split("\n");
  const records = lines.map((line) => JSON.parse(line));
  assert.deepEqual(
    records.filter(({ method }) => method === "notify").map((record) => record.message),
    [message],
  );
  assert.deepEqual(records.find(({ command }) => command === "get_commands").data.commands, []);
});
