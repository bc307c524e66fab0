// Wires the page's parts to a Pi that runs in it.
import type { Provider } from "@earendil-works/pi-ai/models";
import { domUi, type Files } from "../js/browser/index.ts";
import { messageOf } from "../js/core/types.ts";
import { Conversation } from "./conversation.ts";
import { demoProvider } from "./demo.ts";
import { DEMO_PROMPT } from "./demo-script.ts";
import { type Destination, destinationOfFolder, destinationOfSample } from "./destination.ts";
import { endpointProvider } from "./endpoint.ts";
import { byId } from "./page.ts";
import { type Pi, startPi } from "./pi.ts";
import { listPaths, type Project, readFolder, type Source } from "./project.ts";
import { filesOf, ProjectStore } from "./project-store.ts";
import { PromptField } from "./prompt-field.ts";
import { SAMPLE, SAMPLE_NAME } from "./sample.ts";
import { type ModelChoice, setUpModel } from "./setup.ts";
import { download, showFile, showProgress, showProject } from "./sidebar.ts";
import { recall, remember } from "./stored.ts";
import { forgetRun, trackRun, unfinishedRun } from "./unfinished-run.ts";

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
  return withPi(async (pi) => {
    if (isTyped) conversation.said(text);
    else conversation.follow();
    promptsAtWork++;
    promptField.isBusy = true;
    await pi.chalin.prompt(text).catch(report);
    promptsAtWork--;
    if (text.startsWith("/chalin resume")) forgetRun(project.workspace);
    await refresh(pi);
  });
}

async function refresh(pi: Pi): Promise<void> {
  if (pi !== (await started)) return;
  promptField.isBusy = promptsAtWork > 0 || pi.agent.state.isStreaming;
  await Promise.all([keepConversation(pi), showProject(project.name, pi.chalin)]);
}

const keepConversation = ({ store, agent }: Pi) => store.keepConversation(agent.state.messages).catch(report);

async function storeOf({ workspace }: Project): Promise<ProjectStore> {
  const store = stores.get(workspace) ?? (await ProjectStore.open(workspace));
  stores.set(workspace, store);
  return store;
}

async function forgetConversation(of: Project): Promise<void> {
  forgetRun(of.workspace);
  await (await storeOf(of)).keepConversation([]);
}

/** Ends the Pi that runs, and starts one on the project as soon as there is a model. */
async function open(next: Project, { isAfresh = false } = {}): Promise<void> {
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
    setProject(next);
    const pi: Pi = await startPi(next.workspace, store, provider, ui, (prompt) => {
      conversation.replay(pi.agent.state.messages, pi.chalin);
      promptField.fill(prompt);
      refresh(pi).catch(report);
    });
    const notices = [...conversation.log.children];
    conversation.replay(pi.agent.state.messages, pi.chalin);
    conversation.log.append(...notices);
    await fill(pi).catch(report);
    offerToResume();
    follow(pi);
    return pi;
  };
  started = start(provider);
  withPi(refresh);
}

function setProject(next: Project): void {
  project = next;
  remember("project", { ...project });
  byId("try", HTMLElement).hidden = project.workspace !== SAMPLE_PROJECT.workspace;
}

function follow(pi: Pi): void {
  pi.agent.subscribe((event) => {
    conversation.show(event, pi.chalin);
    trackRun(project.workspace, event);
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

async function fill({ chalin: { files }, store }: Pi): Promise<void> {
  if (await store.finishLoading(files, showProgress)) return nameLeftOut(store, "Left out");
  if (project.workspace !== SAMPLE_PROJECT.workspace || (await listPaths(files)).length > 0) return;
  await store.accept(SAMPLE_SOURCE);
  await store.finishLoading(files, showProgress);
}

async function nameLeftOut(store: ProjectStore, lead: string): Promise<void> {
  const names = await store.leftOut();
  if (names.length > 0) conversation.note("attention", `${lead}: ${names.join(", ")}.`);
}

function offerToResume(): void {
  const id = unfinishedRun(project.workspace);
  if (id) conversation.offer("A run was interrupted.", "Resume it", () => send(`/chalin resume ${id}`, false));
}

/** Without storage, only the Pi that runs has the files of its project. */
async function filesIn(workspace: string): Promise<Files> {
  const pi = workspace === project.workspace ? await started?.catch(() => undefined) : undefined;
  return pi?.chalin.files ?? filesOf(workspace);
}

/** Nothing is stopped or changed before the user has chosen and all files have been read. */
async function load(destination: Destination | undefined, source: Source): Promise<void> {
  if (!destination || (!destination.isReplaced && destination.project.workspace === project.workspace)) return;
  if (destination.isReplaced) {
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

async function loadFolder(picker: HTMLInputElement): Promise<void> {
  const picked = [...(picker.files ?? [])];
  picker.value = "";
  const { name, source } = readFolder(picked);
  await load(await destinationOfFolder(name, filesIn, ui), source);
}

async function loadSample(): Promise<void> {
  await load(await destinationOfSample(SAMPLE_PROJECT, filesIn, ui), SAMPLE_SOURCE);
}

async function downloadProject({ chalin, store }: Pi): Promise<void> {
  await download(project.name, chalin.files);
  await nameLeftOut(store, "The zip lacks what was left out when the folder was loaded");
}

const onClick = (id: string, act: (value: string) => void) =>
  byId(id, HTMLElement).addEventListener(
    "click",
    ({ target }) => target instanceof HTMLButtonElement && act(target.value),
  );

const picker = byId("folder", HTMLInputElement);
picker.addEventListener("change", () => loadFolder(picker).catch(report));
onClick("load", () => picker.click());
onClick("sample", () => loadSample().catch(report));
onClick("new", () => open(project, { isAfresh: true }).catch(report));
onClick("download", () => withPi(downloadProject));
onClick("files", (path) => withPi(({ chalin }) => showFile(chalin.files, path)));
onClick("shortcuts", (command) => send(command, false));
onClick("model", () => chooseModel());
onClick("suggestion", () => send(DEMO_PROMPT) && promptField.focus());
byId("suggestion", HTMLElement).append(DEMO_PROMPT);
byId("project", HTMLDetailsElement).open = matchMedia("(min-width: 46rem)").matches;
const chooseModel = setUpModel(useModel);
