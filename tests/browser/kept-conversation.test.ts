// How the playground stores a conversation. It needs no browser.
import assert from "node:assert/strict";
import { test } from "node:test";
import { localLocks } from "../../js/browser/locks.ts";
import { memoryStorage } from "../../js/browser/workspace/in-memory.ts";
import { KeptConversation } from "../../playground/kept-conversation.ts";

const said = (number: number) => ({ role: "user", content: `${number}`.padEnd(1000), timestamp: 0 });
const saidUpTo = (count: number) => Array.from({ length: count }, (_, at) => said(at));

function newBookmark() {
  const editions: number[] = [];
  return { get: () => editions.at(-1), set: (edition) => void editions.push(edition) };
}

function store() {
  const [memory, locks] = [memoryStorage(), localLocks()];
  const meter = { bytes: 0, writesLeft: Infinity };
  async function write(path, data) {
    if (meter.writesLeft-- <= 0) throw new Error("the page has closed");
    meter.bytes += data.length;
    await memory.write(path, data);
  }
  const use = (work) => locks.inTurn("exclusive", () => work({ ...memory, write }));
  const tab = (bookmark = newBookmark()) => new KeptConversation({ reading: use, writing: use }, bookmark);
  return { meter, tab };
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

test("each of two tabs keeps its conversation, and a later visit can reach or delete both", async () => {
  const { tab } = store();
  await tab().keep(saidUpTo(3));
  const bookmark = newBookmark();
  const [one, other] = [tab(bookmark), tab()];
  const [mine, theirs] = [await one.read(), await other.read()];
  for (const number of [10, 11]) {
    mine.push(said(number));
    await one.keep(mine);
    theirs.push(said(number + 10));
    await other.keep(theirs);
  }
  assert.deepEqual(await tab(bookmark).read(), mine);

  const later = tab();
  assert.deepEqual(await later.read(), theirs);
  const [left, ...more] = await later.others();
  assert.deepEqual([left.messages, more], [mine, []]);
  assert.deepEqual(await tab().read(left.edition), mine);
  await later.remove(left.edition);
  assert.deepEqual([await later.others(), await tab(bookmark).read()], [[], theirs]);
  // The tab whose conversation was deleted is still open.
  await one.keep([...mine, said(12)]);
  assert.deepEqual((await later.others())[0].messages, [...mine, said(12)]);
});
