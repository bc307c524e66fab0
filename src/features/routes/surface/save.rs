//! `/chalin save`: a run's plan as a route file.

use serde_json::Value;

use super::again::run_and_request;
use super::masking::mask_known_secrets;
use crate::base::{json, path, text};
use crate::features::agents::Scope;
use crate::features::routes::saved::{self, Found, SavedRoutes, Template};
use crate::host::HostResult;
use crate::host::files::{HAND_WRITTEN_LIMIT, WriteMode};
use crate::kernel::config::file as config_file;
use crate::kernel::context::redact;
use crate::kernel::feature::{Context, Need, Project};
use crate::kernel::layout::Layout;
use crate::kernel::trust::{Asking, Record};
use crate::view::Screen;

struct Saving<'a> {
    name: String,
    run: &'a str,
    scope: Scope,
    may_replace: bool,
}

impl<'a> Saving<'a> {
    fn read(arguments: &'a str) -> Result<Self, Screen> {
        let (options, words): (Vec<_>, Vec<_>) = arguments.split_whitespace().partition(|word| word.starts_with("--"));
        if let Some(unknown) = options.iter().find(|option| !["--user", "--yes"].contains(option)) {
            let unknown = text::one_line(unknown, 40);
            return Err(Screen::error(format!("There is no option {unknown}. Options: --user, --yes.")));
        }
        let (name, run) = match words[..] {
            [name] => (name, ""),
            [name, run] => (name, run),
            _ => {
                let screen = Screen::error("Give the route a name of one word.");
                return Err(screen.actions([("/chalin save <name> [run]", "for example: /chalin save release-notes")]));
            }
        };
        if !saved::is_route_name(name) {
            let name = text::one_line(name, 70);
            return Err(Screen::error(format!(
                "\"{name}\" cannot name a route. Use up to 64 letters, digits, - and _."
            )));
        }
        let scope = if options.contains(&"--user") { Scope::User } else { Scope::Project };
        Ok(Self { name: name.to_lowercase(), run, scope, may_replace: options.contains(&"--yes") })
    }

    async fn save(&self, cx: &Context, project: &Project) -> Result<Screen, Screen> {
        let (host, layout) = (&cx.host, &project.layout);
        let failed = |why: String| Screen::error(format!("The route was not saved: {why}"));
        let (run, request) = run_and_request(cx, project, self.run).await?;
        let text = format!("{:#}\n", saved::document_to_keep(without_secrets(cx, layout, request.written()).await));
        if text.len() as u64 > HAND_WRITTEN_LIMIT {
            return Err(failed(format!("a route file holds at most {} KB.", HAND_WRITTEN_LIMIT >> 10)));
        }
        let (template, _) = saved::parse(&text).map_err(|problem| failed(problem.cause))?;

        let (folder, links) = saved::folder_of(layout, self.scope);
        let existing = Found::read(host, layout, self.scope).await.routes.into_iter().find(|it| it.name == self.name);
        let mode = if existing.is_some() { WriteMode::Replace } else { WriteMode::Create };
        let file = existing.map_or_else(|| path::join(&folder, &format!("{}.json", self.name)), |route| route.path);
        config_file::check_links(host, &file, links).await.map_err(|error| failed(format!("{error}.")))?;
        if mode == WriteMode::Replace {
            self.confirm_replacing(cx, layout, &file).await?;
        }
        if self.scope == Scope::Project {
            layout.open_state(host).await.map_err(|error| failed(error.to_string()))?;
            layout.renew_ignore_files(host).await;
        }
        let target =
            config_file::write_target(host, &file, links).await.map_err(|error| failed(format!("{error}.")))?;
        host.write(&target, text.clone(), mode).await.map_err(|error| failed(format!("{error}.")))?;

        let mut notes = Vec::from_iter(self.note_on_name(project));
        if saved::lacks_a_secret(&text) {
            notes.push("A secret was left out of it. Edit the file where it is marked.".into());
        }
        if self.scope == Scope::Project {
            notes.extend(self.vouch_for(cx, layout, &template).await);
            notes.extend(note_on_git(cx, layout, &file).await);
        }
        let title = format!("Saved the plan of {} as {}", run.header.id, layout.display(&file));
        Ok(Screen::info(title)
            .text("Put {task} into its tasks, where what you type should go.")
            .bullets("", notes)
            .actions([(format!("/chalin route {} {}", self.name, template.usage()), "runs it")]))
    }

    async fn confirm_replacing(&self, cx: &Context, layout: &Layout, file: &str) -> Result<(), Screen> {
        let file = layout.display(file);
        if self.may_replace {
            return Ok(());
        }
        if !layout.facts.has_ui {
            return Err(Screen::error(format!(
                "{file} is there already. Choose another name, or add --yes to replace it."
            )));
        }
        match cx
            .host
            .ask(Screen::warning(format!("Replace {file}?")), &[("Keep it", false), ("Replace it", true)])
            .await
        {
            Some(true) => Ok(()),
            _ => Err(Screen::info("Nothing was saved.")),
        }
    }

    fn note_on_name(&self, project: &Project) -> Option<String> {
        let other = project.part::<SavedRoutes>().get(&self.name).filter(|other| other.scope != self.scope)?;
        let file = project.layout.display(&other.path);
        Some(match other.scope {
            Scope::Project => format!("In this project, {file} runs in its place."),
            _ => format!("It runs in place of {file}."),
        })
    }

    /// What the user has saved themselves needs no trust. Gives a note if that cannot be recorded.
    async fn vouch_for(&self, cx: &Context, layout: &Layout, template: &Template) -> Option<String> {
        let remember = |record: &mut Record| drop(record.own_routes.insert(self.name.clone(), template.hash.clone()));
        let error = Record::update(&cx.host, layout, remember).await.err()?;
        Some(format!("It applies only once you trust the project, because of {error}"))
    }
}

pub async fn save_command(cx: &Context, arguments: &str) -> HostResult<Screen> {
    let saving = match Saving::read(arguments) {
        Ok(saving) => saving,
        Err(screen) => return Ok(screen),
    };
    let project = cx.project(Need::Runs, Asking::IfUnanswered).await?;
    Ok(saving.save(cx, &project).await.unwrap_or_else(|refusal| refusal))
}

/// The file is meant to be committed, so it loses the secrets that are known by value as well as by shape.
async fn without_secrets(cx: &Context, layout: &Layout, mut document: Value) -> Value {
    mask_known_secrets(cx, layout, json::texts_mut(&mut document)).await;
    redact::json(&mut document);
    document
}

/// An ignore file of the user's own is not ours to change.
async fn note_on_git(cx: &Context, layout: &Layout, file: &str) -> Option<String> {
    let file = path::below(&layout.tree, file).filter(|_| layout.in_git)?;
    cx.host.git(&layout.tree, &["check-ignore", "--quiet", "--", file]).await?;
    Some(format!("A rule of yours has git ignore it. To commit it: git add --force {}", text::shell_word(file)))
}
