// Which other extensions are loaded. Pi lists their tools and commands, but one that has only hooks
// shows nowhere, so the places that Pi loads them from are looked at too.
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

/** `own` is what Pi knows of Chalin itself. */
export async function otherExtensions(pi: ExtensionAPI, ctx: ExtensionContext, own?: SourceInfo): Promise<string[]> {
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
  const others = found.filter((path) => !path.startsWith("builtin:") && !isOwn(path));
  return [...new Set(others.map(nameOf))];
}

async function configured(ctx: ExtensionContext): Promise<string[]> {
  const cwd = ctx.cwd;
  const agentDir = getAgentDir();
  const settingsManager = SettingsManager.create(cwd, agentDir, { projectTrusted: ctx.isProjectTrusted() });
  const { extensions } = await new DefaultPackageManager({ cwd, agentDir, settingsManager }).resolve(
    async () => "skip",
  );
  return extensions.filter(({ enabled }) => enabled).map(({ path }) => path);
}

function nameOf(path: string): string {
  const folders = path.split(sep).filter((part) => !/^(src|dist|index\.\w+)$/.test(part));
  return basename(folders.join(sep));
}
