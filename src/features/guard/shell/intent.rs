//! What a command's own words say that it changes. This grants and refuses nothing: it is the
//! evidence by which a change is later told from the user's.

use std::collections::BTreeSet;

use super::arguments::{Arg, any_flag, listed, operands};
use super::judge::{Input, Judge};
use super::programs::{PACKAGE_MANAGERS, values_of};
use super::{Access, PathUse, Verdict};

const FORMATTERS: &str = "black isort rustfmt gofmt goimports clang-format autopep8 yapf shfmt php-cs-fixer pint";
/// These format when they are given one of the rewriting flags.
const OPTIONAL_FORMATTERS: &str = "prettier gofumpt";
const REWRITING_FLAGS: &str = "--fix --write --apply --in-place -w";
const INTERPRETERS: &str = "sh bash zsh python node deno bun ruby perl php lua Rscript tsx";
const INSTALLING_VERBS: &str = "install i ci add require get remove rm uninstall update up upgrade sync prune";
/// These bring files into line with the index or a commit.
const GIT_MOVERS: &str = "checkout switch restore reset stash merge pull rebase cherry-pick revert am clean";

const VALUED_FOR_GIT: &str = "-m -qm -am -qam -sm -F -C -c -b -B --message --file --author --date --source";

/// Programs, the verbs with which they write, and the files that they then write. No verbs is any.
const PRODUCTS: &[(&str, &str, &str)] = &[
    (
        "npm pnpm yarn bun",
        "install i add remove rm uninstall update up upgrade dedupe pkg version init",
        "package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb",
    ),
    ("cargo", "", "Cargo.lock"),
    ("cargo", "add remove rm", "Cargo.toml"),
    ("uv poetry pdm pipenv", "", "uv.lock poetry.lock pdm.lock Pipfile.lock"),
    ("uv poetry pdm pipenv", "add remove install uninstall", "pyproject.toml Pipfile"),
    ("composer", "require remove update install", "composer.json composer.lock"),
    ("go", "get mod", "go.mod go.sum"),
    ("bundle", "add remove install update", "Gemfile Gemfile.lock"),
];

/// What a package manager is told to do to a manifest.
#[derive(Clone, Debug, PartialEq)]
pub enum ManifestChange {
    /// It adds or removes these, as they were typed. With none, it only installs what is listed.
    Packages(Vec<String>),
    Versions,
    Any,
}

impl ManifestChange {
    fn of(verb: &str, args: &[Arg]) -> Self {
        match verb {
            "pkg" | "init" | "mod" => Self::Any,
            "version" | "update" | "up" | "upgrade" => Self::Versions,
            _ => Self::Packages(operands(args, "").iter().skip(1).map(|arg| arg.text.clone()).collect()),
        }
    }
}

/// How a command writes, whichever files it writes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Writing {
    /// Its programs' arguments and input, which hold the words that it may put into a file.
    pub texts: BTreeSet<String>,
    /// How many programs it runs.
    pub programs: usize,
    /// How many of them change only a file's layout.
    pub formatters: usize,
    /// How many of them fix what a linter finds.
    pub fixers: usize,
    /// How many of them change a file in some other way, as `sed -i` does.
    pub editors: usize,
    pub sleeps: bool,
}

#[derive(Debug, Default)]
pub struct Intent {
    pub writing: Writing,
    /// The files that it empties and then fills with a program's output.
    pub overwritten: Vec<PathUse>,
    /// The files to which it adds a program's output.
    pub appended: Vec<PathUse>,
    /// What git is told to move, remove or restore, and what a package script writes.
    pub targets: Vec<PathUse>,
    /// The arguments of programs that are not known, and the programs themselves where they are files.
    pub operands: Vec<PathUse>,
    /// Programs that are written out in the command, and patches likewise.
    pub scripts: Vec<String>,
    /// The folders in which those run.
    pub folders: Vec<PathUse>,
    /// The files that it runs as programs.
    pub executed: Vec<PathUse>,
    /// What it pours into files, which it may then run.
    pub documents: Vec<String>,
    /// Whether a file that it reads is a patch to apply.
    pub applies_patch: bool,
    /// The names of files that its programs are known to write.
    pub products: Vec<&'static str>,
    pub manifest_changes: Vec<ManifestChange>,
    pub changes_packages: bool,
    pub removes: bool,
    /// What it moves or links to, and so may remove under another name.
    pub moved: Vec<PathUse>,
    /// Whether it formats or edits files that it finds for itself.
    pub rewrites: bool,
    pub has_git_move_files: bool,
    /// Whether it makes folders that an archive, a repository or a template names.
    pub unpacks: bool,
    /// What it adds to git's index.
    pub staged: Vec<PathUse>,
    /// Whether it adds ignored files too.
    pub forces_adding: bool,
    pub commits: bool,
}

impl Intent {
    /// Takes over what a package script says of itself.
    pub fn add_script(&mut self, script: &mut Verdict) {
        let inner = std::mem::take(&mut script.intent);
        let written = std::mem::take(&mut script.paths).into_iter().filter(|used| used.access == Access::Write);
        self.targets.extend(inner.targets.into_iter().chain(written));
        self.overwritten.extend(inner.overwritten);
        self.appended.extend(inner.appended);
        self.writing.texts.extend(inner.writing.texts);
        self.writing.formatters += inner.writing.formatters;
        self.writing.fixers += inner.writing.fixers;
        self.writing.editors += inner.writing.editors;
        self.operands.extend(inner.operands);
        self.scripts.extend(inner.scripts);
        self.executed.extend(inner.executed);
        self.folders.extend(inner.folders);
        self.products.extend(inner.products);
        self.manifest_changes.extend(inner.manifest_changes);
        self.staged.extend(inner.staged);
        self.removes |= inner.removes;
        self.rewrites |= inner.rewrites;
        self.commits |= inner.commits;
        self.forces_adding |= inner.forces_adding;
    }
}

impl Judge<'_> {
    /// Notes what a program means to change. This is called for every program, whatever its class.
    pub fn note_intent(&mut self, name: &str, args: &[Arg]) {
        let verb = operands(args, "").first().map_or("", |arg| arg.text.as_str());
        let makers = PRODUCTS
            .iter()
            .filter(|(names, verbs, _)| listed(names, name) && (verbs.is_empty() || listed(verbs, verb)));
        if listed("mv ln", name) || (name == "git" && verb == "mv") {
            let mut sources = operands(args, "");
            if !any_flag(args, "t", "target-directory") {
                sources.pop();
            }
            let sources = self.path_uses(sources);
            self.verdict.intent.moved.extend(sources);
        }
        if name == "tee" {
            self.note_output(operands(args, ""), any_flag(args, "a", "append"));
        }
        let intent = &mut self.verdict.intent;
        for (_, verbs, files) in makers {
            intent.products.extend(files.split(' '));
            intent.manifest_changes.extend((!verbs.is_empty()).then(|| ManifestChange::of(verb, args)));
        }
        let is_manager = |word: &str| listed(PACKAGE_MANAGERS, word);
        let has_manager = is_manager(name) || args.iter().any(|arg| is_manager(&arg.text));
        intent.changes_packages |= has_manager && args.iter().any(|arg| listed(INSTALLING_VERBS, &arg.text));
        if let (Input::Text(text), "cat" | "tee") = (&self.input, name) {
            intent.documents.push(text.clone());
        }
        intent.unpacks |= listed("tar bsdtar unzip 7z cookiecutter", name) || (name == "git" && verb == "clone");
        intent.removes |= listed("rm rmdir unlink mv shred rimraf", name);
        let edits_in_place = listed("sed perl", name) && any_flag(args, "i", "in-place");
        intent.rewrites |= edits_in_place;
        intent.writing.editors += usize::from(edits_in_place);
        intent.writing.programs += 1;
        intent.writing.sleeps |= name == "sleep";
        intent.writing.texts.extend(args.iter().map(|arg| arg.text.clone()));
        if let Input::Text(text) = &self.input {
            intent.writing.texts.insert(text.clone());
        }
    }

    /// Notes files that a program's output is sent to.
    pub fn note_output(&mut self, files: Vec<&Arg>, appends: bool) {
        let files = self.path_uses(files.into_iter().filter(|file| !file.text.starts_with("/dev/")));
        let Intent { appended, overwritten, .. } = &mut self.verdict.intent;
        if appends { appended } else { overwritten }.extend(files);
    }

    /// Notes whether a program rewrites files that it finds for itself, and in which way.
    fn count_rewriter(&mut self, name: &str, args: &[Arg]) {
        let has_word = |list: &str| args.iter().any(|arg| arg.text.split(':').any(|word| listed(list, word)));
        let has_flag = |list: &str| args.iter().any(|arg| listed(list, arg.flag_name()));
        let is_asked = has_flag(REWRITING_FLAGS);
        let fixes = has_word("fix") || has_flag("--fix") || (is_asked && has_word("check lint"));
        let formats = listed(FORMATTERS, name)
            || has_word("fmt format")
            || (is_asked
                && (listed(OPTIONAL_FORMATTERS, name) || has_word(OPTIONAL_FORMATTERS) || has_word(FORMATTERS)));
        let intent = &mut self.verdict.intent;
        intent.rewrites |= fixes || formats || is_asked;
        // `npm run format` writes no more often than the programs in its script, which are counted already.
        if listed("npm pnpm yarn bun", name) && intent.writing.formatters + intent.writing.fixers > 0 {
            return;
        }
        if fixes {
            intent.writing.fixers += 1;
        } else if formats {
            intent.writing.formatters += 1;
        } else if is_asked {
            intent.writing.editors += 1;
        }
    }

    /// For a program that is neither a reader nor a check.
    pub fn note_unknown_program(&mut self, written: &str, name: &str, args: &[Arg]) {
        let program = written.contains('/').then(|| Arg { text: written.into(), is_known: true, ..Arg::default() });
        // These hold what is run, though the command does not name them as files.
        let modules = values_of(args, "-m").into_iter().map(|module| format!("{}.py", module.text.replace('.', "/")));
        let implied: Vec<Arg> =
            modules.chain((name == "make").then(|| "Makefile".into())).map(|it| Arg::known(&it)).collect();
        let named = self.path_uses(program.iter().chain(operands(args, "-c -e -r -p --eval")).chain(&implied));
        self.count_rewriter(name, args);
        let is_interpreter = listed(INTERPRETERS, name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'));
        let script = operands(args, "-c -e -r -p -m --eval").into_iter().take(usize::from(is_interpreter));
        let executed = self.path_uses(program.iter().chain(script));
        let intent = &mut self.verdict.intent;
        intent.operands.extend(named);
        intent.executed.extend(executed);
        intent.folders.extend(self.folders.iter().map(|folder| PathUse::of(folder, ".")));
        if is_interpreter {
            intent.scripts.extend(values_of(args, "-c -e -r -p --eval").into_iter().map(|arg| arg.text.clone()));
            self.note_input();
        } else if name == "patch" {
            self.note_patch();
        }
    }

    pub fn note_git(&mut self, subcommand: &str, args: &[Arg]) {
        let named = self.path_uses(operands(args, VALUED_FOR_GIT));
        let everything = || vec![PathUse::of(self.setting.tree, ".")];
        let here = self.folders.iter().map(|folder| PathUse::of(folder, "."));
        let only_branches = listed("checkout switch", subcommand) && named.is_empty() && any_flag(args, "bc", "create");
        // Git has patterns of its own, which reach into every folder below.
        let is_pattern = |arg: &&Arg| arg.text.starts_with(':') || arg.text.contains(['*', '?', '[']);
        let has_pattern = operands(args, VALUED_FOR_GIT).iter().any(is_pattern);
        let intent = &mut self.verdict.intent;
        intent.has_git_move_files |= listed(GIT_MOVERS, subcommand) && !only_branches;
        intent.removes |= listed("rm mv clean stash", subcommand);
        intent.commits |= subcommand == "commit";
        intent.forces_adding |= subcommand == "add" && any_flag(args, "f", "force");
        match subcommand {
            "rm" | "mv" | "restore" | "checkout" => intent.targets.extend(named),
            "clean" if named.is_empty() => intent.targets.extend(here),
            "clean" => intent.targets.extend(named),
            "add" if named.is_empty() || has_pattern || args.iter().any(|arg| !arg.is_known) => {
                intent.staged.extend(everything());
            }
            "commit" if has_pattern || any_flag(args, "a", "all") => intent.staged.extend(everything()),
            "add" | "commit" => intent.staged.extend(named),
            "apply" => {
                intent.operands.extend(named);
                self.note_patch();
            }
            _ => {}
        }
    }

    fn note_patch(&mut self) {
        self.verdict.intent.applies_patch = true;
        self.note_input();
    }

    fn note_input(&mut self) {
        if let Input::Text(text) = &self.input {
            self.verdict.intent.scripts.push(text.clone());
        }
    }

    pub fn path_uses<'b>(&self, args: impl IntoIterator<Item = &'b Arg>) -> Vec<PathUse> {
        const MOST: usize = 1_000;
        let known = args.into_iter().filter(|arg| arg.is_known && !arg.text.is_empty() && !arg.text.contains('\n'));
        let in_each_folder = |arg: &'b Arg| {
            self.folders
                .iter()
                .map(|folder| PathUse { has_wildcard: arg.has_wildcard, ..PathUse::of(folder, &arg.text) })
        };
        known.flat_map(in_each_folder).take(MOST).collect()
    }
}

impl PathUse {
    fn of(folder: &str, path: &str) -> Self {
        Self { folder: folder.into(), path: path.into(), has_wildcard: false, access: Access::List }
    }
}
