// The primary agent's prompts and calls without Pi: the test runs each call itself.
import { setTimeout as sleep } from "node:timers/promises";
import { WatchedCall } from "../../../js/core/watched-call.ts";

/** Longer than a change must lie from the next, to be seen apart from it. */
const QUIET_MS = 80;

/** A Pi without its loop, which can be killed and is then started again. The user agrees to all. */
export async function session(ports, open) {
  const prompts = [];
  const shown = [];
  let stats = 0;
  const own = {
    ...ports,
    "files.stat": (...request) => {
      stats++;
      return ports["files.stat"](...request);
    },
    "session.prompts": ({ onlyLatest }) => prompts.slice(onlyLatest ? -1 : 0),
    "ui.show": ({ text }) => void shown.push(text),
    "ui.card": ({ text }) => void shown.push(text),
    "ui.ask": ({ text, choices }) => shown.push(text) && choices.length - 1,
  };
  let life = null;
  async function begin() {
    const death = new AbortController();
    const next = { death, pending: [], requestsLeft: Number.POSITIVE_INFINITY };
    const mortal = ([name, port]) => [
      name,
      (input, { signal, pulse }) => {
        if (next.requestsLeft-- <= 0) death.abort();
        if (death.signal.aborted) return new Promise(() => {});
        const reply = port(input, { signal: AbortSignal.any([signal, death.signal]), pulse });
        next.pending.push(reply);
        return name === "session.facts" ? { ...reply, hasUi: true } : reply;
      },
    ];
    next.core = await open(own, (all) => Object.fromEntries(Object.entries(all).map(mortal)));
    life = next;
  }
  async function restart() {
    life.death.abort();
    life.core.stopTimers();
    await Promise.allSettled(life.pending);
    await begin();
  }
  const watch = (name, args) =>
    new WatchedCall((more) => life.core.call("watchCall", { name, arguments: args, isHarmless: false }, more));
  /** A time that lies strictly between all that came before and all that follows. */
  const tick = async () => {
    await sleep(3);
    const now = Date.now();
    await sleep(3);
    return now;
  };
  await begin();
  return {
    tick,
    /** Waits until the running command's files have been sampled, and a next change would be one of its own. */
    async sampled() {
      await sleep(QUIET_MS);
      // One sample of a changed file takes two requests, and one may be under way.
      for (const enough = stats + 4; stats < enough; ) await sleep(5);
      await sleep(QUIET_MS);
    },
    command: (line) => life.core.command(line).then((posted) => [...shown.splice(0), posted].join("\n")),
    async prompt(text) {
      prompts.push({ id: `p${prompts.length}`, at: await tick(), text, isEntry: false, isOnBranch: true });
      return prompts.at(-1).at;
    },
    async call(name, args, run) {
      const call = watch(name, args);
      await call.released;
      await run();
      call.end("ended");
      await sleep(0);
    },
    async route(step) {
      await life.core.command("diff");
      await life.core.tool("chalin_route", { task: "t", topology: "single", steps: [step] });
    },
    settle: () => life.core.command("rewind 99"),
    async moveTo(at) {
      await life.core.call("navigation", { at, occasion: "tree" });
      return shown.splice(0).at(-1);
    },
    async dieDuringCall() {
      await watch("bash", { command: "node -e 3" }).released;
      await restart();
    },
    async dieAfter(requests, work) {
      life.requestsLeft = requests;
      await Promise.race([work(), new Promise((died) => life.death.signal.addEventListener("abort", died))]);
      await restart();
    },
    close: () => life.core.close(),
  };
}
