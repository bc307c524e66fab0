// The browser-hosted Pi itself: an agent, its models, and Chalin attached to it.
import { Agent } from "@earendil-works/pi-agent-core";
import { createModels, type Provider } from "@earendil-works/pi-ai/models";
import { attachChalin, type Chalin, type ChalinOptions } from "../js/browser/index.ts";
import type { ProjectStore } from "./project-store.ts";

const SYSTEM_PROMPT =
  "You are a coding agent in a web page, working on a copy of the user's project. " +
  "You can read, search and change its files. There is no shell, so nothing can be run. Be concise.";

const MODULE = { workerUrl: "worker.js", wasmUrl: "chalin.wasm" };

export interface Pi {
  agent: Agent;
  chalin: Chalin;
  store: ProjectStore;
  /** Makes the provider's model the only one. */
  use(provider: Provider): void;
}

export async function startPi(
  workspace: string,
  store: ProjectStore,
  provider: Provider,
  page: Pick<ChalinOptions, "ui" | "onRewind" | "onEvent">,
): Promise<Pi> {
  const models = createModels();
  const messages = await store.conversation.read();
  const agent = new Agent({
    initialState: { systemPrompt: SYSTEM_PROMPT, messages },
    streamFn: (model, context, options) => models.streamSimple(model, context, options),
  });
  const use = (provider: Provider) => {
    models.clearProviders();
    models.setProvider(provider);
    agent.state.model = models.getModels()[0] ?? agent.state.model;
  };
  use(provider);
  const chalin = await attachChalin(agent, { models, workspace, ...page, ...MODULE });
  return { agent, chalin, store, use };
}
