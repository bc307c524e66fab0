// `pi-chalin-wasm/core`: Chalin for any host. These exports are its stable API. See docs/reference/embedding.md.
export { type Chalin, createChalin, type PreparedPrompt } from "./chalin.ts";
export type { Host } from "./host.ts";
export { load, type ModuleSource } from "./load.ts";
export type { CheckedPlan, ParsedAgent, PromptLayers, ToolResult, ToolSpec } from "./protocol.ts";
export {
  checkPlan,
  composePrompt,
  type Fitted,
  fitConversation,
  parseAgent,
  type Ranked,
  rankRecords,
} from "./pure.ts";
export { type Pages, PortError } from "./types.ts";
