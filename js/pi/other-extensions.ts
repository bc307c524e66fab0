// Which other extensions are loaded. Pi lists their tools and commands, but one that has only hooks
// shows nowhere, so the places that Pi loads them from are looked at too.
import { existsSync } from "node:fs";
import { basename, resolve, sep } from "node:path";
import {
  DefaultPackageManager,
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  parseArgs,
  SettingsManager,
  type SourceInfo,
} from "@earendil-works/pi-coding-agent";
import { resolve as resolveLinks } from "./files.ts";
import { hasProviderHook } from "./provider-hooks.ts";

/** `own` is what Pi knows of Chalin itself. */
export async function otherExtensions(pi: ExtensionAPI, ctx: ExtensionContext, own?: SourceInfo): Promise<string[]> {
  return namesOf(await sources(pi, ctx, own));
}

/** Those of the other extensions that can change a model request or its headers. */
export async function withProviderHooks(pi: ExtensionAPI, ctx: ExtensionContext, own?: SourceInfo): Promise<string[]> {
  // Resolving a source that is not a local path could install it.
  const local = (await sources(pi, ctx, own)).map((path) => resolve(ctx.cwd, path)).filter(existsSync);
  if (local.length === 0) return [];
  const { extensions } = await packageManager(ctx).resolveExtensionSources(local, { temporary: true });
  const entries = extensions.map(({ path }) => path);
  const hasHook = await Promise.all(entries.map(hasProviderHook));
  return namesOf(entries.filter((_, at) => hasHook[at]));
}

async function sources(pi: ExtensionAPI, ctx: ExtensionContext, own?: SourceInfo): Promise<string[]> {
  const { extensions: named = [], noExtensions } = parseArgs(process.argv.slice(2));
  const commands = pi.getCommands().filter((command) => command.source === "extension");
  const registered = [...pi.getAllTools(), ...commands].map(({ sourceInfo }) => sourceInfo);
  const found = [
    ...registered.filter(({ source }) => source !== "builtin").map(({ path }) => path),
    ...(noExtensions ? [] : await configured(ctx)),
    ...named.filter((source) => source !== own?.source),
  ];
  const real = (path: string) => resolveLinks(resolve(ctx.cwd, path)).path;
  const isOwn = (path: string) => own !== undefined && `${real(own.path)}/`.startsWith(`${real(path)}/`);
  return [...new Set(found)].filter((path) => !path.startsWith("builtin:") && !isOwn(path));
}

async function configured(ctx: ExtensionContext): Promise<string[]> {
  const { extensions } = await packageManager(ctx).resolve(async () => "skip");
  return extensions.filter(({ enabled }) => enabled).map(({ path }) => path);
}

function packageManager(ctx: ExtensionContext): DefaultPackageManager {
  const cwd = ctx.cwd;
  const agentDir = getAgentDir();
  const settingsManager = SettingsManager.create(cwd, agentDir, { projectTrusted: ctx.isProjectTrusted() });
  return new DefaultPackageManager({ cwd, agentDir, settingsManager });
}

const namesOf = (paths: string[]) => [...new Set(paths.map(nameOf))];

function nameOf(path: string): string {
  const folders = path.split(sep).filter((part) => !/^(src|dist|index\.\w+)$/.test(part));
  return basename(folders.join(sep));
}
