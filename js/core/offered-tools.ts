// Keeps the primary agent's tools in line with those that the core offers, on any host.
import type { OfferedTool, ToolSpec } from "./protocol.ts";

/** Where a host keeps the primary agent's tools. A host without one reads `specs` for each prompt. */
export interface ToolRegistry {
  /** False for a tool that this host cannot offer. */
  accepts?(tool: OfferedTool): boolean;
  add?(tool: OfferedTool): void;
  remove?(tool: OfferedTool): void;
  /** The names of all tools that the primary agent has now. */
  activeNames?(): string[];
}

export class OfferedTools {
  readonly #registry: ToolRegistry;
  #tools = new Map<string, OfferedTool>();

  constructor(registry: ToolRegistry) {
    this.#registry = registry;
  }

  get specs(): ToolSpec[] {
    return [...this.#tools.values()].map((tool) => tool.spec);
  }

  /** The tools that can be called, but that the model is not told of yet. */
  get undeclared(): string[] {
    return [...this.#tools.values()].filter((tool) => tool.isUndeclared).map((tool) => tool.spec.name);
  }

  has(name: string): boolean {
    return this.#tools.has(name);
  }

  /** Serves `tools.offer`. A tool that stays is not added again, since the user may have switched it off. */
  readonly port = ({ tools }: { tools: OfferedTool[] }): string[] => {
    const registry = this.#registry;
    const before = this.#tools;
    const accepted = tools.filter((tool) => registry.accepts?.(tool) ?? true);
    this.#tools = new Map(accepted.map((tool) => [tool.spec.name, tool]));
    for (const [name, tool] of before) if (!this.has(name)) registry.remove?.(tool);
    for (const [name, tool] of this.#tools) if (!before.has(name)) registry.add?.(tool);
    return registry.activeNames?.().filter((name) => this.has(name)) ?? [...this.#tools.keys()];
  };
}
