// Makes an inactive tool callable for the moment in which a step's call of it is dispatched.
// The primary agent is never offered such a tool, and its profile never learns of it.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import type { ToolSpec } from "../core/protocol.ts";

export type ToolRegistry = Pick<ExtensionAPI, "getActiveTools" | "setActiveTools" | "getAllTools">;

export class LentTools {
  readonly #pi: ExtensionAPI;
  /** How many calls have borrowed each. */
  readonly #loans = new Map<string, number>();
  readonly #onlyForSteps = new Set<string>();

  constructor(pi: ExtensionAPI) {
    this.#pi = pi;
  }

  names(): string[] {
    return [...this.#loans.keys()];
  }

  isOnlyForSteps(name: string): boolean {
    return this.#onlyForSteps.has(name);
  }

  /** Pi's tools as they are for the primary agent. */
  readonly ofPrimary: ToolRegistry = {
    getActiveTools: () => this.#pi.getActiveTools().filter((name) => !this.#loans.has(name)),
    getAllTools: () => this.#pi.getAllTools().filter((tool) => !this.#onlyForSteps.has(tool.name)),
    setActiveTools: (names) => {
      for (const name of names) this.#loans.delete(name);
      this.#pi.setActiveTools([...names, ...this.names()]);
    },
  };

  /** Registers a tool that only steps have, so that Pi can dispatch it. */
  declare(spec: ToolSpec): void {
    if (this.#onlyForSteps.has(spec.name) || this.#pi.getAllTools().some((tool) => tool.name === spec.name)) return;
    this.#onlyForSteps.add(spec.name);
    this.#pi.registerTool({
      ...spec,
      label: spec.name,
      defaultActive: false,
      execute: () => Promise.reject(new Error(`Only the steps of a Chalin route can use ${spec.name}.`)),
    });
  }

  /** Returns what ends the loan, which may be called more than once. */
  lend(name: string): () => void {
    const active = this.#pi.getActiveTools();
    const borrowers = this.#loans.get(name);
    if (borrowers === undefined && active.includes(name)) return () => {};
    this.#loans.set(name, (borrowers ?? 0) + 1);
    if (!active.includes(name)) this.#pi.setActiveTools([...active, name]);
    let isOpen = true;
    return () => {
      const left = isOpen ? this.#loans.get(name) : undefined;
      isOpen = false;
      if (left === undefined) return;
      if (left > 1) return void this.#loans.set(name, left - 1);
      this.#pi.setActiveTools(this.#pi.getActiveTools().filter((other) => other !== name));
      this.#loans.delete(name);
    };
  }
}
