import type { CallTable, HostErrorKind, Outgoing, PortTable } from "./protocol.ts";

export type PortName = keyof PortTable;
export type CallName = keyof CallTable;

/** The life of one request to a port. */
export interface Request {
  /** Fires when the core no longer wants the reply, or has crashed. */
  signal: AbortSignal;
  /** Tells the core that the request is making progress. */
  pulse(): void;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a port without a reply may be any function that returns nothing
type Reply<Output> = [Output] extends [null] ? void : Output;

export type Port<Name extends PortName> = (
  input: PortTable[Name]["input"],
  request: Request,
) => Reply<PortTable[Name]["output"]> | Promise<Reply<PortTable[Name]["output"]>>;

export type Ports = { [Name in PortName]: Port<Name> };

/** The ports whose names start with `Group.`. */
export type PortGroup<Group extends string> = Pick<Ports, Extract<PortName, `${Group}.${string}`>>;

/** A failure that the core tells apart from others. Any other error reaches it as "failed". */
export class PortError extends Error {
  readonly kind: HostErrorKind;

  constructor(kind: HostErrorKind, message: string) {
    super(message);
    this.kind = kind;
  }
}

/** `files.digest` tells a larger file by its size and time, so that a stray archive does not stall a step. */
export const MAX_HASHED_BYTES = 16 << 20;

/** What the module imports. */
export interface Imports {
  send(message: Outgoing<unknown>): void;
  /** Asks for a reply to this request. */
  timerFired(request: number): void;
  /** These two stand in for the globals, so that the host can stop the timers of a crashed instance. */
  setTimeout(callback: () => void, ms: number): unknown;
  clearTimeout(timer: unknown): void;
  /** Stands in for the global, for a host that controls time. */
  Date?: { now(): number };
  panicked(message: string): void;
  pages?: Pages;
}

/** SQLite's files. These are the only synchronous operations, and each throws when it fails. */
export interface Pages {
  open(path: string, create: boolean): number;
  close(file: number): void;
  /** For the host: after a trap the module closes nothing. */
  closeAll(): void;
  /** Returns how many bytes there were. */
  read(file: number, into: Uint8Array, offset: number): number;
  write(file: number, bytes: Uint8Array, offset: number): void;
  truncate(file: number, size: number): void;
  sync(file: number): void;
  size(file: number): number;
  /** Whether the lock that is held on it lets other processes in. */
  isShared(file: number): boolean;
  exists(path: string): boolean;
  remove(path: string, syncFolder: boolean): void;
}

/** Every way into the module. */
export interface Exports {
  call(call: number, name: string, input: string): void;
  reply(request: number, answer: string): void;
  pulse(request: number): void;
  cancel(call: number): void;
}

/** Makes a fresh instance of the compiled module. */
export type Instantiate = (imports: Imports) => { exports: Exports | Promise<Exports>; dispose(): void };

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
