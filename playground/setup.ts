// The dialog in which the user chooses a model. The key is stored only if they ask for that.
import type { Endpoint } from "./endpoint.ts";
import { byId } from "./page.ts";
import { recall, remember } from "./stored.ts";

export type ModelChoice = Endpoint | "demo";

/** The server's Content-Security-Policy allows the same. */
const REACHABLE = /^(https:\/\/|http:\/\/(localhost|127\.0\.0\.1)([:/]|$))/i;

/** Calls `onChoice` for each choice, and at once if the last visit left a whole one. Returns what opens the dialog. */
export function setUpModel(onChoice: (choice: ModelChoice) => void): () => void {
  const dialog = byId("setup", HTMLDialogElement);
  const form = dialog.firstElementChild as HTMLFormElement;
  const field = (name: string) => form.elements.namedItem(name) as HTMLInputElement;
  const read = (): ModelChoice => {
    const text = (name: string) => field(name).value.trim();
    if (text("kind") === "demo") return "demo";
    return { url: text("url"), model: text("model"), key: text("key"), contextWindow: Number(text("window")) };
  };
  const refresh = () => {
    for (const fields of form.querySelectorAll("fieldset")) fields.disabled = read() === "demo";
    const isReachable = REACHABLE.test(field("url").value.trim());
    field("url").setCustomValidity(isReachable ? "" : "Use https://, or http:// with localhost or 127.0.0.1.");
  };

  const stored = recall("model");
  for (const name of ["kind", "url", "model", "window", "key"]) field(name).value = stored[name] ?? field(name).value;
  field("remember").checked = Boolean(stored.key);
  const origin = () => URL.parse(field("url").value.trim())?.origin;
  /** The host that the key was given for. None if it was typed before an address. */
  let keyHost = origin();
  const keep = () => {
    if (read() === "demo") field("key").value = "";
    const names = ["kind", "url", "model", "window"];
    // An empty key is kept only for a server that needs none, so that the next visit starts without asking.
    if (read() !== "demo" && (field("remember").checked || !field("key").value)) names.push("key");
    remember("model", Object.fromEntries(names.map((name) => [name, field(name).value])));
    keyHost = origin();
  };
  if (stored.kind === "demo") keep();
  refresh();
  form.addEventListener("input", refresh);
  field("key").addEventListener("input", () => {
    keyHost = origin();
  });
  field("url").addEventListener("input", () => {
    if (keyHost !== undefined && origin() !== keyHost) field("key").value = "";
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    keep();
    dialog.close();
    onChoice(read());
  });
  if ((stored.kind === "demo" || stored.key !== undefined) && form.checkValidity()) onChoice(read());
  else dialog.showModal();
  return () => dialog.showModal();
}
