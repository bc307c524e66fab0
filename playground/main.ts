// Wires the page's parts to a Pi that runs in it.
import type { Provider } from "@earendil-works/pi-ai/models";
import { domUi } from "../js/browser/index.ts";
import { messageOf } from "../js/core/types.ts";
import { Conversation } from "./conversation.ts";
import { demoProvider } from "./demo.ts";
import { DEMO_PROMPT } from "./demo-script.ts";
import { endpointProvider } from "./endpoint.ts";
import { byId } from "./page.ts";
import { type Pi, startPi } from "./pi.ts";
import { listPaths, readFolder, replaceFiles, type Source, WHAT_IS_LEFT_OUT } from "./project.ts";
import { PromptField } from "./prompt-field.ts";
import { SAMPLE, SAMPLE_NAME } from "./sample.ts";
import { type ModelChoice, setUpModel } from "./setup.ts";
import { download, showFile, showProject } from "./sidebar.ts";
import { recall, remember } from "./stored.ts";

/** Each project has a workspace of its own, and so its own runs and memory. */
interface Project {
  name: string;
  workspace: string;
}

const SAMPLE_PROJECT: Project = { name: SAMPLE_NAME, workspace: "playground-sample" };
const SAMPLE_SOURCE: Source = Object.entries(SAMPLE).map(([path, text]) => [path, new Blob([text])]);

let project: Project = { ...SAMPLE_PROJECT, ...recall("project") };
let provider: Provider | undefined;
/** Whatever the user does while Pi starts waits for it. */
let started: Promise<Pi> | undefined;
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
    await refresh(pi);
  });
}

async function refresh(pi: Pi): Promise<void> {
  if (pi !== (await started)) return;
  promptField.isBusy = promptsAtWork > 0 || pi.agent.state.isStreaming;
  await showProject(project.name, pi.chalin);
}

/** Opens a project, and with a source replaces its files. */
function open(next: Project, source?: Source): void {
  const before = started;
  const start = async (provider: Provider) => {
    await before?.then((pi) => pi.chalin.close(), report);
    conversation.log.replaceChildren();
    const pi: Pi = await startPi(next.workspace, provider, ui, (prompt) => {
      conversation.replay(pi.agent.state.messages, pi.chalin);
      promptField.fill(prompt);
      refresh(pi).catch(report);
    });
    project = next;
    remember("project", { ...project });
    byId("try", HTMLElement).hidden = project.workspace !== SAMPLE_PROJECT.workspace;
    await fill(pi, source).catch(report);
    pi.agent.subscribe((event) => {
      conversation.show(event, pi.chalin);
      // A background run's result starts a turn that no prompt waits for.
      if (event.type === "agent_start") promptField.isBusy = true;
      if (event.type === "agent_end")
        pi.agent
          .waitForIdle()
          .then(() => refresh(pi))
          .catch(report);
    });
    return pi;
  };
  if (provider) started = start(provider);
  withPi(refresh);
}

async function fill({ chalin: { files } }: Pi, source: Source | undefined): Promise<void> {
  const isEmpty = (await listPaths(files)).length === 0;
  const wanted = source ?? (isEmpty && project.workspace === SAMPLE_PROJECT.workspace ? SAMPLE_SOURCE : undefined);
  if (wanted && (isEmpty || (await mayReplace()))) await replaceFiles(files, wanted);
}

async function mayReplace(): Promise<boolean> {
  const text = "Changes that you have not downloaded would be lost. Runs and memory stay.";
  const title = `Replace this browser's copy of ${project.name}?`;
  const screen = { title, tone: "warning" as const, parts: [{ type: "text" as const, text }] };
  const request = { signal: new AbortController().signal, pulse() {} };
  return (await ui["ui.ask"]({ screen, text, choices: ["Replace it", "Keep it"] }, request)) === 0;
}

function useModel(choice: ModelChoice): void {
  const isDemo = choice === "demo";
  const label = byId("model", HTMLElement);
  const chosen = choice === "demo" ? demoProvider() : endpointProvider(choice);
  provider = chosen;
  label.textContent = choice === "demo" ? "Demo: scripted model" : `${choice.model} at ${new URL(choice.url).host}`;
  label.classList.toggle("demo", isDemo);
  if (started) started.then((pi) => pi.use(chosen), report);
  else open(project);
  promptField.focus();
}

function loadFolder(picker: HTMLInputElement): void {
  const picked = [...(picker.files ?? [])];
  picker.value = "";
  withPi(() => {
    const { name, source } = readFolder(picked);
    open({ name, workspace: `playground-folder-${name}` }, source);
    const left = picked.length - source.length;
    if (left > 0)
      withPi(() => conversation.note("attention", `Left out ${left} of ${picked.length} files: ${WHAT_IS_LEFT_OUT}.`));
  });
}

const onClick = (id: string, act: (value: string) => void) =>
  byId(id, HTMLElement).addEventListener(
    "click",
    ({ target }) => target instanceof HTMLButtonElement && act(target.value),
  );

const picker = byId("folder", HTMLInputElement);
picker.addEventListener("change", () => loadFolder(picker));
onClick("load", () => picker.click());
onClick("sample", () => open(SAMPLE_PROJECT, SAMPLE_SOURCE));
onClick("download", () => withPi(({ chalin }) => download(project.name, chalin.files)));
onClick("files", (path) => withPi(({ chalin }) => showFile(chalin.files, path)));
onClick("shortcuts", (command) => send(command, false));
onClick("model", () => chooseModel());
onClick("suggestion", () => send(DEMO_PROMPT) && promptField.focus());
byId("suggestion", HTMLElement).append(DEMO_PROMPT);
byId("project", HTMLDetailsElement).open = matchMedia("(min-width: 46rem)").matches;
const chooseModel = setUpModel(useModel);
