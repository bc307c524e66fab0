// What the page and its worker say to each other.
import type { WholeMessage } from "../core/kept-requests.ts";
import type { Answer } from "../core/protocol.ts";
import type { CallName } from "../core/types.ts";

export type ToWorker =
  /** Without a workspace, the database is kept in memory. Answered as call 0. */
  | { type: "start"; wasmUrl: string; workspace: string | undefined }
  | { type: "call"; call: number; name: CallName; input: unknown }
  | { type: "cancel"; call: number }
  /** Answered as a call, once all others have recorded how they ended. */
  | { type: "close"; call: number }
  | { type: "reply"; id: number; answer: Answer<unknown> }
  | { type: "pulse"; id: number }
  /** For a worker that `grep` has started, which gets no other message and never loads the module. */
  | { type: "match"; pattern: RegExp; text: string; most: number };

/** The answer to "match". */
export interface Matched {
  indexes: number[];
  ms: number;
}

export type ToPage = WholeMessage;
