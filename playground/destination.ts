// Decides which project a folder is loaded into. A browser gives only a folder's name, so the user is asked.
import type { Files, Ui } from "../js/browser/index.ts";
import { listPaths, type Project } from "./project.ts";

const REPLACING =
  "Replacing loses the conversation, and the changes that you have not downloaded. Runs and memory stay.";

export interface Destination {
  project: Project;
  isReplaced: boolean;
}

type Option = [label: string, destination: Destination | undefined];
type Asker = Required<Pick<Ui, "ui.ask">>;
type FilesOf = (workspace: string) => Promise<Files>;

const isEmpty = async (files: Promise<Files>) => (await listPaths(await files)).length === 0;

/** Nothing if the user cancels. */
export async function destinationOfSample(project: Project, filesOf: FilesOf, ui: Asker) {
  if (await isEmpty(filesOf(project.workspace))) return { project, isReplaced: true };
  return choose(ui, `Replace this browser's copy of ${project.name}?`, REPLACING, [
    ["Replace it", { project, isReplaced: true }],
    ["Keep it", { project, isReplaced: false }],
  ]);
}

/** Nothing if the user cancels. */
export async function destinationOfFolder(name: string, filesOf: FilesOf, ui: Asker) {
  const numbered = (number: number): Project =>
    number === 1
      ? { name, workspace: `playground-folder-${name}` }
      : { name: `${name} (${number})`, workspace: `playground-folder-${name}/${number}` };
  const known: Project[] = [];
  while (!(await isEmpty(filesOf(numbered(known.length + 1).workspace)))) known.push(numbered(known.length + 1));
  const fresh = { project: numbered(known.length + 1), isReplaced: true };
  if (known.length === 0) return fresh;
  return choose(ui, `This browser has a project named ${name}`, `A new one has its own runs and memory. ${REPLACING}`, [
    [`Load it as a new project, ${fresh.project.name}`, fresh],
    ...known.flatMap((project): Option[] => [
      [`Replace the files of ${project.name}`, { project, isReplaced: true }],
      [`Open ${project.name} as it is here`, { project, isReplaced: false }],
    ]),
  ]);
}

async function choose(ui: Asker, title: string, text: string, options: Option[]): Promise<Destination | undefined> {
  const screen = { title, tone: "warning" as const, parts: [{ type: "text" as const, text }] };
  const request = { signal: new AbortController().signal, pulse() {} };
  const chosen = await ui["ui.ask"]({ screen, text, choices: options.map(([label]) => label) }, request);
  return options[chosen ?? -1]?.[1];
}
