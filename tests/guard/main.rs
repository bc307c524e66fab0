//! The shell guard: a table of commands, and generated commands run in a real shell.

mod real_shell;
mod recipes;
mod table;

use chalin::features::guard::settings::Safety;
use chalin::features::guard::shell::manifests::Manifests;
use chalin::features::guard::shell::{Setting, Verdict, judge};

const PACKAGE: &str = r#"{
  "scripts": { "test": "vitest run", "test:unit": "vitest run unit", "lint": "eslint .", "lint:fix": "eslint --fix .", "typecheck": "tsc",
               "build": "rm -rf dist && tsc", "dev": "vite", "deploy": "npm run build && git push", "loop": "npm run loop", "agent": "pi -p hi",
               "check": "biome check --write .", "test:all": "npm run test:snap", "test:snap": "jest -u", "build:site": "rm -rf src",
               "build:prod": "tsc && aws s3 sync dist s3://x", "test:odd": "$npm_execpath run test:odd", "prerel": "git push", "rel": "echo" },
  "devDependencies": { "typescript": "1", "vitest": "1", "eslint": "1", "prettier": "1", "rimraf": "1" }
}"#;

fn judged_with(command: &str, safety: &Safety) -> Verdict {
    let mut manifests = Manifests::default();
    manifests.add("/work/app", "package.json", PACKAGE);
    for name in ["Cargo.toml", "go.mod", "pyproject.toml", "Makefile", "build.gradle", "pom.xml"] {
        manifests.add("/work/app", name, "");
    }
    judged_among(command, safety, &manifests)
}

fn judged_among(command: &str, safety: &Safety, manifests: &Manifests) -> Verdict {
    judge(
        command,
        &Setting { cwd: "/work/app", home: "/home/user", tree: "/work/app", temp: "/tmp", safety, manifests },
    )
}

fn judged(command: &str) -> Verdict {
    judged_with(command, &Safety::default())
}
