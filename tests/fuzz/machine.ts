// The real module on a host that is all in memory, with a virtual clock. Whatever a damaged input makes
// the core ask for, no file, process or socket is touched.
import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { instantiate } from "../../dist/glue.js";
import { KeptRequests } from "../../js/core/kept-requests.ts";
import type { Exports, Pages } from "../../js/core/types.ts";
import { cannedPorts, HOME, PROJECT, SAYINGS, type Sayings } from "./canned.ts";
import type { Random } from "./mutate.ts";

const MODULE = new WebAssembly.Module(readFileSync(new URL("../../dist/chalin.wasm", import.meta.url)));
/** A call that makes more is taken never to end. */
const MOST_REQUESTS = 200_000;

interface Request {
  id: number;
  port: string;
  input: Record<string, never>;
}

export interface Options {
  /** By absolute path, or by path in the project. */
  files?: Record<string, string>;
  sayings?: Partial<Sayings>;
  /** Gets each answer as JSON, and gives the one to send. */
  tamper?(answer: string, port: string): string;
  /** With this, replies come in any order, and pulses, cancellations and replies to nothing between them. */
  disorder?: Random;
  /** What the user does in a dialog or a panel. */
  choose?: Random;
}

export class Machine {
  readonly files = new Map<string, string>();
  /** Every text that was shown or posted. */
  readonly shown: string[] = [];
  readonly #options: Options;
  readonly #core: Exports;
  readonly #ports: Record<string, (input: never) => unknown>;
  readonly #outbox: unknown[] = [];
  readonly #queue = new Map<number, Request>();
  /** When each is due, by request. */
  readonly #timers = new Map<number, { at: number; fire(): void }>();
  readonly #locks = new Set<number>();
  readonly #calls = new Set<number>();
  readonly #outcomes = new Map<number, { value?: unknown; message?: string }>();
  readonly #databases = new Map<string, Buffer>();
  #now = 1_800_000_000_000;
  #lastCall = 0;
  #lastTimer = 0;
  readonly #firedTimers: number[] = [];
  #panic = "";

  constructor(options: Options = {}) {
    this.#options = options;
    for (const [name, text] of Object.entries({ ".git/HEAD": "", "a.txt": "one\ntwo\n", ...options.files }))
      this.files.set(posix.resolve(PROJECT, name.replace(/^~/, HOME)), text.toWellFormed());
    this.#ports = {
      ...cannedPorts({ ...SAYINGS, ...options.sayings }, options.choose ?? (() => 0)),
      ...this.#filePorts(),
      "calls.start": ({ name }) => void this.#start(name, "null"),
      "database.identify": ({ path }) => (this.#databases.has(path) ? { identity: "same", location: path } : null),
    };
    // A seed replays the same case only if the module's identifiers and jitter repeat too.
    let draws = 0;
    Object.assign(crypto, { getRandomValues: (bytes: Uint8Array) => bytes.fill(0).fill(++draws, 0, 1) });
    const kept = new KeptRequests();
    this.#core = instantiate(MODULE, {
      send: (message) => {
        const whole = kept.makeWhole(message);
        if (whole) this.#outbox.push(whole);
      },
      Date: { now: () => this.#now },
      setTimeout: (fire, ms) => {
        this.#timers.set(++this.#lastTimer, { at: this.#now + ms, fire });
        return this.#lastTimer;
      },
      clearTimeout: (timer: number) => this.#timers.delete(timer),
      timerFired: (request) => this.#firedTimers.push(request),
      panicked: (message: string) => {
        this.#panic = message;
      },
      pages: pagesIn(this.#databases),
    });
  }

  /** Throws if the module traps, if the call does not end, or if it leaves a lock or a timer behind. */
  callWithJson(name: string, input: string): { value?: unknown; message?: string } {
    try {
      const call = this.#start(name, input);
      for (let served = 0; this.#step(); served++) if (served > MOST_REQUESTS) throw new Error("it never ends");
      if (this.#calls.size > 0) throw new Error("it waits for nothing");
      if (this.#locks.size + this.#timers.size > 0) throw new Error("it leaves a lock or a timer behind");
      return this.#outcomes.get(call) ?? {};
    } catch (cause) {
      throw new Error(`${name} ${input.slice(0, 80)}: ${this.#panic || cause}`, { cause });
    }
  }

  call(name: string, input: unknown = null) {
    return this.callWithJson(name, JSON.stringify(input));
  }

  /** The text of its result, or of its failure. */
  tool(name: string, args: unknown): string {
    const { value, message } = this.call("tool", { name, arguments: args });
    return message ?? (value as { text: string }).text;
  }

  /** What a line such as `chalin status` shows. */
  command(line: string): string {
    const [name, ...words] = line.split(" ");
    const { message } = this.call("command", { name, arguments: words.join(" ") });
    return message ?? this.shown.splice(0).join("\n");
  }

  #start(name: string, input: string): number {
    const call = ++this.#lastCall;
    this.#calls.add(call);
    this.#core.call(call, name, input);
    return call;
  }

  /** Does the next thing, and says whether there was one. */
  #step(): boolean {
    for (const message of this.#outbox.splice(0)) this.#receive(message as never);
    const { disorder } = this.#options;
    const ids = [...this.#queue.keys()];
    if (disorder && ids.length > 0 && disorder(6) === 0) return this.#meddle(disorder, ids);
    const request = this.#queue.get(ids[disorder ? disorder(ids.length || 1) : 0] ?? 0);
    if (request) return this.#serve(request);
    const [timer] = [...this.#timers].sort((a, b) => a[1].at - b[1].at);
    if (!timer || this.#calls.size === 0) return false;
    this.#timers.delete(timer[0]);
    this.#now = Math.max(this.#now, timer[1].at);
    timer[1].fire();
    for (const request of this.#firedTimers.splice(0)) this.#core.reply(request, '{"ok":null}');
    return true;
  }

  #meddle(random: Random, ids: number[]): true {
    const stranger = [0, 2 ** 32 - 1, Math.max(...ids) + 1000][random(3)] ?? 0;
    const others = ids.filter((id) => !this.#queue.get(id)?.port.endsWith(".lock"));
    const move = random(40);
    if (move === 0) this.#core.cancel(this.#lastCall);
    else if (move < 5) this.#core.cancel(stranger);
    else if (move < 10) this.#core.reply(stranger, '{"ok":null}');
    else if (move < 13) this.#now += [-3_600_000, 1000, 3_600_000][random(3)] ?? 0;
    else this.#core.pulse(others[random(others.length + 1)] ?? stranger);
    return true;
  }

  #receive(message: Request & { type: string; call: number; value?: unknown; message?: string }): void {
    if (message.type === "abort") for (const open of [this.#queue, this.#locks]) open.delete(message.id);
    else if (message.type === "request") this.#queue.set(message.id, message);
    else if (this.#calls.delete(message.call)) this.#outcomes.set(message.call, message);
    else throw new Error("a call has ended twice");
  }

  #serve({ id, port, input }: Request): true {
    this.#queue.delete(id);
    if (port.endsWith(".lock")) {
      if (input.write && !this.#databases.has(input.path)) this.#databases.set(input.path, Buffer.alloc(0));
      this.#locks.add(id);
      this.#core.pulse(id);
    } else {
      if (["ui.show", "ui.card", "session.post"].includes(port)) this.shown.push(input.text);
      const output = this.#ports[port]?.(input as never) ?? null;
      const answer = JSON.stringify(
        output instanceof Error ? { error: { kind: output.message, message: port } } : { ok: output },
      );
      this.#core.reply(id, this.#options.tamper?.(answer, port) ?? answer);
    }
    return true;
  }

  #filePorts(): Record<string, (input: never) => unknown> {
    const { files } = this;
    const below = (folder: string) => [...files.keys()].filter((file) => file.startsWith(`${folder}/`));
    const entry = (path: string) => {
      const kind = files.has(path) ? "file" : below(path).length > 0 && "folder";
      const size = files.get(path)?.length ?? 0;
      return kind ? { name: posix.basename(path), kind, isLink: false, size, changedAt: size } : null;
    };
    return {
      "files.stat": ({ paths }: { paths: string[] }) => paths.map(entry),
      "files.digest": ({ paths }: { paths: string[] }) => paths.map((path) => files.get(path)?.slice(0, 64) ?? null),
      "files.resolve": ({ path }) => ({ path, exists: entry(path) !== null }),
      "files.list": ({ path }: { path: string }) => {
        const names = new Set(below(path).map((file) => file.slice(path.length + 1).split("/")[0]));
        return [...names].map((name) => entry(`${path}/${name}`));
      },
      "files.read": ({ path, maxBytes }) => {
        const text = files.get(path);
        return text === undefined || text.length > maxBytes ? new Error(text ? "tooLarge" : "notFound") : { text };
      },
      "files.write": ({ path, text, mode }: Record<string, string>) =>
        mode.startsWith("create") && files.has(path)
          ? new Error("exists")
          : void files.set(path, (mode === "append" ? (files.get(path) ?? "") : "") + text),
      "files.remove": ({ path }) => void files.delete(path),
      "files.removeFolder": ({ path }) => void below(path).map((file) => files.delete(file)),
    };
  }
}

function pagesIn(databases: Map<string, Buffer>): Pages {
  const paths: string[] = [];
  const bytes = (file: number) => databases.get(paths[file] ?? "") ?? Buffer.alloc(0);
  const resize = (file: number, size: number) =>
    void databases.set(paths[file] ?? "", Buffer.concat([bytes(file), Buffer.alloc(1)], size));
  return {
    open: (path) => paths.push(path) - 1,
    close() {},
    closeAll() {},
    read: (file, into, offset) => bytes(file).subarray(offset).copy(into),
    write(file, data, offset) {
      if (offset + data.length > bytes(file).length) resize(file, offset + data.length);
      bytes(file).set(data, offset);
    },
    truncate: resize,
    sync() {},
    size: (file) => bytes(file).length,
    isShared: () => false,
    exists: (path) => databases.has(path),
    remove: (path) => void databases.delete(path),
  };
}
