// How the playground stores a conversation. It needs no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { localLocks } from "../../js/browser/locks.ts";
import { memoryStorage } from "../../js/browser/workspace/in-memory.ts";
import { KeptConversation } from "../../playground/kept-conversation.ts";

const said = (number: number) => ({ role: "user", content: `${number}`.padEnd(1000), timestamp: 0 });
const saidUpTo = (count: number) => Array.from({ length: count }, (_, at) => said(at));

function store() {
  const [memory, locks] = [memoryStorage(), localLocks()];
  const meter = { bytes: 0, writesLeft: Infinity };
  async function write(path, data) {
    if (meter.writesLeft-- <= 0) throw new Error("the page has closed");
    meter.bytes += data.length;
    await memory.write(path, data);
  }
  const use = (work) => locks.inTurn("exclusive", () => work({ ...memory, write }));
  return { meter, tab: () => new KeptConversation({ reading: use, writing: use }) };
}

test("a message costs as much in a long conversation as in a short one, also after a reload", async () => {
  const { meter, tab } = store();
  await tab().keep(saidUpTo(500));
  const kept = tab();
  const messages = await kept.read();
  while (messages.length < 520) {
    meter.bytes = 0;
    messages.push(said(messages.length));
    await kept.keep(messages);
    assert.ok(meter.bytes < 10_000, `${meter.bytes} bytes for message ${messages.length}`);
  }
  assert.deepEqual(await tab().read(), saidUpTo(520));
});

test("two tabs' conversations are not mixed, and a write that is cut short leaves the one before", async () => {
  const { meter, tab } = store();
  await tab().keep(saidUpTo(20));
  const [one, other] = [tab(), tab()];
  const [mine, theirs] = [await one.read(), await other.read()];
  await other.keep([...theirs.slice(0, 3), ...saidUpTo(17)]);
  mine.push(said(20));
  await one.keep(mine);
  assert.deepEqual(await tab().read(), saidUpTo(21));

  for (const next of [[...mine, ...saidUpTo(9)], mine.slice(0, 12)]) {
    meter.writesLeft = 2;
    await assert.rejects(one.keep(next));
    assert.deepEqual(await tab().read(), saidUpTo(21));
  }
  meter.writesLeft = Infinity;
  await one.keep(mine.slice(0, 12));
  assert.deepEqual(await tab().read(), saidUpTo(12));
});
