// Pi's built-in providers, with the models of the Pi under test. Its catalog is loaded only when it is needed.
import { findPackageJSON } from "node:module";
import { pathToFileURL } from "node:url";
import type { Api, Model } from "@earendil-works/pi-ai";
import { PI } from "../pi-program.ts";

const CODEX_CLAIMS = { "https://api.openai.com/auth": { chatgpt_account_id: "scripted" } };

/**
 * Each `path` is on the scripted server. Pi uses Anthropic's threads only where the URL holds that host's name, and
 * reads Codex's account from its key.
 */
export const PROVIDERS = {
  anthropic: { path: "/api.anthropic.com", apiKey: "none" },
  "vercel-ai-gateway": { path: "/gateway", apiKey: "none" },
  openai: { path: "/openai/v1", apiKey: "none" },
  "openai-codex": { path: "/chatgpt", apiKey: `none.${btoa(JSON.stringify(CODEX_CLAIMS))}.none` },
  google: { path: "/google/v1beta", apiKey: "none" },
};

export type ProviderName = keyof typeof PROVIDERS;

export interface BuiltInModel extends Model<Api> {
  provider: ProviderName;
  /** The efforts that its provider accepts for it. */
  efforts: string[];
  /** Whether its thinking is valid only after the history that it followed. */
  bindsThinking: boolean;
}

/** Finds a model of the server, with the window that it is served with. */
export type FindModel = (provider: string, id: string) => Promise<BuiltInModel | undefined>;

function importFromPi(name: string, file: string) {
  const manifest = findPackageJSON(`@earendil-works/${name}`, pathToFileURL(PI));
  if (!manifest) throw new Error(`${PI} has no package ${name}.`);
  return import(new URL(`dist/${file}`, pathToFileURL(manifest)).href);
}

export async function modelsOf(provider: ProviderName): Promise<BuiltInModel[]> {
  const { getBuiltinModels } = await importFromPi("pi-ai", "providers/all.js");
  const { getSupportedThinkingLevels } = await importFromPi("pi-ai", "models.js");
  // Pi sends `drop_block` to the models that bind their thinking, but only at Anthropic itself.
  const binding = (getBuiltinModels("anthropic") as Model<"anthropic-messages">[])
    .filter((model) => model.compat?.supportsMidConvoEffort)
    .map((model) => model.name);
  return (getBuiltinModels(provider) as Model<Api>[]).map((model) => {
    const words: Record<string, string | null | undefined> = { off: "none", ...model.thinkingLevelMap };
    const levels: string[] = getSupportedThinkingLevels(model);
    const efforts = levels.map((level) => (words[level] ?? level).toLowerCase());
    return { ...model, provider, efforts, bindsThinking: binding.includes(model.name) };
  });
}

/** Without an id it is Pi's default model for the provider, and on the gateway Pi's default Claude. */
export async function builtInModel(provider: ProviderName, id?: string): Promise<BuiltInModel> {
  const models = await modelsOf(provider);
  const { defaultModelPerProvider } = await importFromPi("pi-coding-agent", "core/model-resolver.js");
  const claude = id === undefined && provider === "vercel-ai-gateway" ? await builtInModel("anthropic") : undefined;
  const wanted = id ?? defaultModelPerProvider[provider];
  const found = models.find((model) => (claude ? model.name === claude.name : model.id === wanted));
  if (!found) throw new Error(`Pi has no model ${claude?.name ?? wanted} at ${provider}.`);
  return found;
}
