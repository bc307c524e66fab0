// An analysis of each project.
import { chosen, filesOf, folderIds, inTurn, readCase } from "./cases.ts";
import type { Options } from "./options.ts";
import { reads, route } from "./play.ts";
import { inProject, type Setting } from "./project.ts";

const TASK = "Analyse the project.";

/** A scout reads the project and gives this answer, which the primary agent passes on. */
function analysis(id: string, answer: string, { stepDelayMs }: Options): Setting {
  const [files, said] = [filesOf("quality", id, "project"), { text: readCase("quality", id, answer) }];
  const primary = [route(TASK, "single", [{ agent: "scout", task: TASK }]), said];
  return { files, play: { primary, steps: { [TASK]: [reads(Object.keys(files)), said] } }, stepDelayMs };
}

export function quality(options: Options): Promise<object[]> {
  return inTurn(chosen(folderIds("quality"), options.only), String, (id) => {
    const it: { prompt: string } = JSON.parse(readCase("quality", id, "case.json"));
    const setting = { ...analysis(id, options.bad ? "bad.md" : "good.md", options), live: options.models[0] };
    return inProject(setting, async (project) => ({
      id,
      case: it,
      episode: await project.ask(it.prompt, { limitSeconds: 900 }),
    }));
  });
}
