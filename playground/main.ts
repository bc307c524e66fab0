// Wires the page's parts to a Pi that runs in it.
import type { Provider } from "@earendil-works/pi-ai/models";
import { userText } from "../js/browser/agent-messages.ts";
import { domUi, type Folder } from "../js/browser/index.ts";
import { folderOf } from "../js/browser/workspace/folder/index.ts";
import { projectFiles } from "../js/browser/workspace/project-files.ts";
import { openWorkspace } from "../js/browser/workspace/workspace.ts";
import { messageOf } from "../js/core/types.ts";
import { Conversation } from "./conversation.ts";
import { demoProvider } from "./demo.ts";
import { DEMO_PROMPT } from "./demo-script.ts";
import {
  type Contents,
  type Destination,
  destinationOfFolder,
  destinationOfSample,
  projectOfHandle,
} from "./destination.ts";
import { endpointProvider } from "./endpoint.ts";
import { startOf } from "./messages.ts";
import { byId } from "./page.ts";
import { type Pi, startPi } from "./pi.ts";
import { listPaths, type Project, readFolder, type Source } from "./project.ts";
import { ProjectStore } from "./project-store.ts";
import { PromptField } from "./prompt-field.ts";
import { canOpenFolders, pickFolder, showFolder } from "./real-folder.ts";
import { SAMPLE, SAMPLE_NAME } from "./sample.ts";
import { type ModelChoice, setUpModel } from "./setup.ts";
import { download, showFile, showProgress, showProject } from "./sidebar.ts";
import { recall, remember } from "./stored.ts";
import { UnfinishedRuns } from "./unfinished-run.ts";

const SAMPLE_PROJECT: Project = { name: SAMPLE_NAME, workspace: "playground-sample" };
const SAMPLE_SOURCE: Source = {
  files: Object.entries(SAMPLE).map(([path, text]) => [path, new Blob([text])]),
  leftOut: [],
};

let project: Project = { ...SAMPLE_PROJECT, ...recall("project") };
let provider: Provider | undefined;
/** Whatever the user does while Pi starts waits for it. */
let started: Promise<Pi> | undefined;
/** By workspace. Without storage, these hold all that there is. */
const stores = new Map<string, ProjectStore>();
/** The folder that the user has picked, until its project has started. */
let picked: { workspace: string; handle: FileSystemDirectoryHandle } | undefined;
let promptsAtWork = 0;

const conversation = new Conversation();
const promptField = new PromptField({
  onSend: send,
  onStop: () => withPi(({ chalin }) => chalin.abort()),
  complete: async (text) => (await started)?.chalin.complete(text) ?? [],
});
const ui = domUi(byId("chalin", HTMLElement), { log: conversation.log, onCommand: (text) => promptField.fill(text) });
const report = (error: unknown) => conversation.note("failed", messageOf(error));

/** Returns whether Pi has been started. If not, it asks the user for a model. */
function withPi(work: (pi: Pi) => unknown): boolean {
  if (started) started.then(work).catch(report);
  else chooseModel();
  return started !== undefined;
}

function send(text: string, isTyped = true): boolean {
  return withPi((pi) => {
    if (isTyped) conversation.said(text);
    return prompt(pi, text);
  });
}

async function prompt(pi: Pi, text: string): Promise<void> {
  conversation.follow();
  promptsAtWork++;
  promptField.isBusy = true;
  await pi.chalin.prompt(text).catch(report);
  promptsAtWork--;
  await refresh(pi);
}

async function refresh(pi: Pi): Promise<void> {
  if (pi !== (await started)) return;
  promptField.isBusy = promptsAtWork > 0 || pi.agent.state.isStreaming;
  await Promise.all([keepConversation(pi), showProject(project.name, pi.chalin), refreshFolder(pi)]);
}

let latestLook = 0;

/** A look at a large project takes time, and may be overtaken by a later one. */
async function refreshFolder({ chalin }: Pi): Promise<void> {
  const look = ++latestLook;
  const status = await chalin.folder.status();
  if (look === latestLook) showFolder(status);
}

const keepConversation = ({ store, agent }: Pi) => store.conversation.keep(agent.state.messages).catch(report);

async function storeOf({ workspace }: Project): Promise<ProjectStore> {
  const store = stores.get(workspace) ?? (await ProjectStore.open(workspace));
  stores.set(workspace, store);
  return store;
}

async function forgetConversation(of: Project): Promise<void> {
  new UnfinishedRuns(of.workspace).forgetAll();
  await (await storeOf(of)).conversation.keep([]);
}

interface Opening {
  isAfresh?: boolean;
  /** Another tab's conversation, to go on with. */
  edition?: number;
}

/** Ends the Pi that runs, and starts one on the project as soon as there is a model. */
async function open(next: Project, { isAfresh = false, edition }: Opening = {}): Promise<void> {
  if (!provider) {
    setProject(next);
    if (isAfresh) await forgetConversation(next);
    if (!provider) chooseModel();
    return;
  }
  const before = started;
  const start = async (provider: Provider) => {
    await before?.then((pi) => pi.chalin.close().then(() => keepConversation(pi)), report);
    conversation.log.replaceChildren();
    if (isAfresh) await forgetConversation(next).catch(report);
    const store = await storeOf(next);
    if (edition !== undefined) await store.conversation.read(edition);
    setProject(next);
    const runs = new UnfinishedRuns(next.workspace);
    const pi: Pi = await startPi(next.workspace, store, provider, {
      ui: {
        ...ui,
        // A card comes with each result that Chalin adds to the conversation, of which the agent gives no event.
        "ui.card"(card, request) {
          withPi(keepConversation);
          return ui["ui.card"](card, request);
        },
      },
      onRewind(prompt) {
        conversation.replay(pi.agent.state.messages, pi.chalin);
        promptField.fill(prompt);
        refresh(pi).catch(report);
      },
      onEvent(channel, data) {
        runs.follow(channel, data);
        withPi(channel === "chalin:run-ended" ? refresh : keepConversation);
      },
    });
    const notices = [...conversation.log.children];
    conversation.replay(pi.agent.state.messages, pi.chalin);
    conversation.log.append(...notices);
    await fill(pi).catch(report);
    runs.offer(conversation, (command) => prompt(pi, command).catch(report));
    await offerOtherConversations(store).catch(report);
    follow(pi);
    return pi;
  };
  started = start(provider);
  withPi(refresh);
}

async function offerOtherConversations({ conversation: kept }: ProjectStore): Promise<void> {
  for (const { edition, messages } of await kept.others()) {
    const prompt = messages.map(userText).findLast(Boolean) ?? "";
    conversation.offer(`Another tab has had a different conversation here: ${startOf(prompt) || "only commands"}`, {
      "Switch to it": () => open(project, { edition }).catch(report),
      "Delete it": () => kept.remove(edition).catch(report),
    });
  }
}

function setProject(next: Project): void {
  project = next;
  remember("project", { ...project });
  byId("try", HTMLElement).hidden = project.workspace !== SAMPLE_PROJECT.workspace;
}

function follow(pi: Pi): void {
  pi.agent.subscribe((event) => {
    conversation.show(event, pi.chalin);
    if (event.type === "message_end") void keepConversation(pi);
    // A background run's result starts a turn that no prompt waits for.
    if (event.type === "agent_start") promptField.isBusy = true;
    if (event.type === "agent_end")
      pi.agent
        .waitForIdle()
        .then(() => refresh(pi))
        .catch(report);
  });
}

async function fill({ chalin: { files, folder }, store }: Pi): Promise<void> {
  if (picked?.workspace === project.workspace) {
    const { handle } = picked;
    picked = undefined;
    await store.cancelLoading();
    await folder.open(handle);
    return folder.read(showProgress);
  }
  if (await store.finishLoading(files, showProgress)) return nameLeftOut(await store.leftOut(), "Left out");
  if (project.workspace !== SAMPLE_PROJECT.workspace || (await listPaths(files)).length > 0) return;
  await store.accept(SAMPLE_SOURCE);
  await store.finishLoading(files, showProgress);
}

function nameLeftOut(names: string[], lead: string): void {
  if (names.length > 0) conversation.note("attention", `${lead}: ${names.join(", ")}.`);
}

/** Without storage, only the Pi that runs has the files of its project. */
async function contentsOf(name: string): Promise<Contents> {
  const pi = name === project.workspace ? await started?.catch(() => undefined) : undefined;
  if (pi) return pi.chalin;
  const workspace = await openWorkspace(name);
  return { files: projectFiles(workspace), folder: folderOf(name, workspace, ui) };
}

/** Nothing is stopped or changed before the user has chosen and all files have been read. */
async function load(destination: Destination | undefined, source: Source): Promise<void> {
  if (!destination || (!destination.isReplaced && destination.project.workspace === project.workspace)) return;
  picked = undefined;
  if (destination.isReplaced) {
    // What is loaded over an opened folder's copy is no change to that folder.
    await (await contentsOf(destination.project.workspace)).folder.close();
    showProgress(0, source.files.length);
    await (await storeOf(destination.project)).accept(source).finally(() => showProgress(0, 0));
  }
  await open(destination.project, { isAfresh: destination.isReplaced });
}

function useModel(choice: ModelChoice): void {
  const isDemo = choice === "demo";
  const label = byId("model", HTMLElement);
  const chosen = choice === "demo" ? demoProvider() : endpointProvider(choice);
  provider = chosen;
  label.textContent = choice === "demo" ? "Demo: scripted model" : `${choice.model} at ${new URL(choice.url).host}`;
  label.classList.toggle("demo", isDemo);
  if (started) started.then((pi) => pi.use(chosen), report);
  else open(project).catch(report);
  promptField.focus();
}

/** Otherwise a browser that is short of disk space may clear the user's work. It may ask them first. */
const keepStorage = () => void navigator.storage?.persist?.().catch(() => {});

async function loadFolder(picker: HTMLInputElement): Promise<void> {
  const files = [...(picker.files ?? [])];
  picker.value = "";
  keepStorage();
  const { name, source } = readFolder(files);
  await load(await destinationOfFolder(name, contentsOf, ui), source);
}

async function openFolder(): Promise<void> {
  const handle = await pickFolder();
  if (!handle) return;
  keepStorage();
  const next = await projectOfHandle(handle, contentsOf);
  if (started && next.workspace === project.workspace)
    return exchange((folder) => folder.open(handle).then(() => folder.read(showProgress)));
  picked = { workspace: next.workspace, handle };
  await open(next);
}

function exchange(work: (folder: Folder) => Promise<void>): void {
  withPi(async (pi) => {
    conversation.follow();
    await work(pi.chalin.folder).catch(report);
    await refresh(pi);
  });
}

async function loadSample(): Promise<void> {
  await load(await destinationOfSample(SAMPLE_PROJECT, contentsOf, ui), SAMPLE_SOURCE);
}

async function downloadProject({ chalin, store }: Pi): Promise<void> {
  await download(project.name, chalin.files);
  const leftOut = (await chalin.folder.status())?.leftOut ?? (await store.leftOut());
  nameLeftOut(leftOut, "The zip lacks what was left out when the folder was loaded");
}

const onClick = (id: string, act: (value: string) => void) =>
  byId(id, HTMLElement).addEventListener(
    "click",
    ({ target }) => target instanceof HTMLButtonElement && act(target.value),
  );

const picker = byId("folder", HTMLInputElement);
picker.addEventListener("change", () => loadFolder(picker).catch(report));
onClick("load", () => picker.click());
onClick("open", () => openFolder().catch(report));
for (const id of ["read", "unread"]) onClick(id, () => exchange((folder) => folder.read(showProgress)));
for (const id of ["write", "unwritten"]) onClick(id, () => exchange((folder) => folder.write()));
onClick("sample", () => loadSample().catch(report));
onClick("new", () => open(project, { isAfresh: true }).catch(report));
onClick("download", () => withPi(downloadProject));
onClick("files", (path) => withPi(({ chalin }) => showFile(chalin.files, path)));
onClick("shortcuts", (command) => send(command, false));
onClick("model", () => chooseModel());
onClick("suggestion", () => send(DEMO_PROMPT) && promptField.focus());
byId("open", HTMLElement).hidden = !canOpenFolders;
byId("suggestion", HTMLElement).append(DEMO_PROMPT);
byId("project", HTMLDetailsElement).open = matchMedia("(min-width: 46rem)").matches;
const chooseModel = setUpModel(useModel);
