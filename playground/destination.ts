// Decides which project a folder goes into. Of one that is loaded a browser gives only the name, so the user is asked.
import { type Chalin, type Ui, workspaceOfFolder } from "../js/browser/index.ts";
import { listPaths, type Project } from "./project.ts";

const REPLACING =
  "Replacing loses the conversation, and the changes that you have not downloaded. Runs and memory stay.";

export interface Destination {
  project: Project;
  isReplaced: boolean;
}

type Option = [label: string, destination: Destination | undefined];
type Asker = Required<Pick<Ui, "ui.ask">>;
export type Contents = Pick<Chalin, "files" | "folder">;
type ContentsOf = (workspace: string) => Promise<Contents>;

async function isUnused(contents: Promise<Contents>): Promise<boolean> {
  const { files, folder } = await contents;
  return (await listPaths(files)).length === 0 && !(await folder.status());
}

const PREFIX = "playground-folder-";

/** The second project of a name has the workspace `<prefix><name>/2`, and is shown as `<name> (2)`. */
const projectIn = (workspace: string): Project => ({
  name: workspace.slice(PREFIX.length).replace(/\/(\d+)$/, " ($1)"),
  workspace,
});

async function projectsNamed(name: string, contentsOf: ContentsOf): Promise<{ known: Project[]; unused: Project }> {
  const known: Project[] = [];
  for (;;) {
    const project = projectIn(PREFIX + (known.length === 0 ? name : `${name}/${known.length + 1}`));
    if (await isUnused(contentsOf(project.workspace))) return { known, unused: project };
    known.push(project);
  }
}

/** A folder that is opened can be told from others of its name, so nobody needs to be asked. */
export async function projectOfHandle(handle: FileSystemDirectoryHandle, contentsOf: ContentsOf): Promise<Project> {
  const workspace = await workspaceOfFolder(handle);
  return workspace?.startsWith(PREFIX) ? projectIn(workspace) : (await projectsNamed(handle.name, contentsOf)).unused;
}

/** Nothing if the user cancels. */
export async function destinationOfSample(project: Project, contentsOf: ContentsOf, ui: Asker) {
  if (await isUnused(contentsOf(project.workspace))) return { project, isReplaced: true };
  return choose(ui, `Replace this browser's copy of ${project.name}?`, REPLACING, [
    ["Replace it", { project, isReplaced: true }],
    ["Keep it", { project, isReplaced: false }],
  ]);
}

/** Nothing if the user cancels. */
export async function destinationOfFolder(name: string, contentsOf: ContentsOf, ui: Asker) {
  const { known, unused } = await projectsNamed(name, contentsOf);
  const fresh = { project: unused, isReplaced: true };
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
