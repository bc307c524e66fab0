// A throw-away home folder and project, in which Pi knows only scripted models and reaches only loopback.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { CLOSED_PORT } from "./closed-port.ts";
import { type BuiltInModel, PROVIDERS } from "./models/catalog.ts";

export { CHECKOUT, PI } from "./pi-program.ts";

/** The scripted models, with their context windows. */
export const WINDOWS = { main: 128_000, other: 128_000, small: 8_000 };

const PI_MODELS = "../home/.pi/agent/models.json";
const PI_SETTINGS = "../home/.pi/agent/settings.json";

export class Sandbox {
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "chalin-")));
  readonly home = join(this.root, "home");
  readonly project = join(this.root, "project");
  /** None of the user's variables gets through, so neither do their credentials. */
  readonly env: NodeJS.ProcessEnv = {
    PATH: process.env.PATH,
    HOME: this.home,
    PI_OFFLINE: "1",
    // Bun does not read this variable.
    NODE_OPTIONS: `--require ${JSON.stringify(join(import.meta.dirname, "loopback-only.cjs"))}`,
    // Or an Engram that runs on this machine would be found.
    ENGRAM_PORT: `${CLOSED_PORT}`,
    GIT_CONFIG_NOSYSTEM: "1",
  };

  /**
   * Without a URL, the scripted provider is one that nothing may call. With `builtIn` models, Pi has their providers
   * at that server in place of the scripted one, and starts on the first model.
   */
  constructor(modelUrl = `http://127.0.0.1:${CLOSED_PORT}`, builtIn: BuiltInModel[] = []) {
    const [first] = builtIn;
    const providers = first ? builtInProviders(modelUrl, builtIn) : { scripted: scriptedProvider(modelUrl) };
    mkdirSync(this.project);
    this.write({
      [PI_MODELS]: { providers },
      [PI_SETTINGS]: { defaultProvider: first?.provider ?? "scripted", defaultModel: first?.id ?? "main" },
    });
  }

  /** Adds to Pi's own settings. */
  configurePi(settings: object): void {
    const earlier = JSON.parse(readFileSync(join(this.project, PI_SETTINGS), "utf8"));
    this.write({ [PI_SETTINGS]: { ...earlier, ...settings } });
  }

  /** Makes the scripted models like Pi's default ones at Anthropic and OpenAI, whose cache outlasts a new tool. */
  letModelsTakeToolsLater(): void {
    const models = JSON.parse(readFileSync(join(this.project, PI_MODELS), "utf8"));
    models.providers.scripted.compat = { supportsMidConvoSystemMessages: true, supportsMidConvoToolAdditions: true };
    this.write({ [PI_MODELS]: models });
  }

  /** Makes Codex a subscription, as Pi's `/login` would. */
  signInToCodex(): void {
    const access = PROVIDERS["openai-codex"].apiKey;
    const login = { type: "oauth", access, refresh: "none", expires: Number.MAX_SAFE_INTEGER };
    this.write({ "../home/.pi/agent/auth.json": { "openai-codex": login } });
  }

  /** Paths are relative to the project. An object is written as JSON. */
  write(files: Record<string, string | object>): void {
    for (const [name, content] of Object.entries(files)) {
      const path = resolve(this.project, name);
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(
        path,
        typeof content === "string" || content instanceof Buffer ? content : JSON.stringify(content, null, 2),
      );
    }
  }

  /** A path in the folder where Chalin keeps the project's conversation text. */
  privateFile(name: string): string {
    const key = createHash("sha256").update(this.project).digest("hex").slice(0, 16);
    return join(this.home, ".pi/chalin/projects", key, name);
  }

  git(...args: string[]): string {
    const identity = ["-c", "user.name=Chalin", "-c", "user.email=chalin@example.com"];
    return execFileSync("git", [...identity, ...args], { cwd: this.project, env: this.env, encoding: "utf8" });
  }

  commitAll(): void {
    this.git("init", "--quiet", "--initial-branch=main");
    this.git("add", "--all");
    this.git("commit", "--quiet", "--allow-empty", "--message=Start");
  }

  remove(): void {
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }
}

function scriptedProvider(baseUrl: string) {
  const cost = { input: 3, output: 15, cacheRead: 0, cacheWrite: 0 };
  const models = Object.entries(WINDOWS).map(([id, contextWindow]) => ({
    id,
    contextWindow,
    maxTokens: 4096,
    reasoning: true,
    cost,
  }));
  return { baseUrl, api: "openai-completions", apiKey: "none", models };
}

/** Prices and flags stay Pi's own. A model's window is the one that it is given with. */
function builtInProviders(modelUrl: string, models: BuiltInModel[]) {
  const entries = models.map(({ provider }) => {
    const { path, apiKey } = PROVIDERS[provider];
    const own = models.filter((model) => model.provider === provider);
    const modelOverrides = Object.fromEntries(own.map(({ id, contextWindow }) => [id, { contextWindow }]));
    return [provider, { baseUrl: new URL(path, modelUrl).href, apiKey, modelOverrides }];
  });
  return Object.fromEntries(entries);
}
