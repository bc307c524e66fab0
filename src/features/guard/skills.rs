//! The files of Pi's skills, which a step reads as freely as the project.

use crate::base::path;
use crate::host::Host;
use crate::host::session::Skill;
use crate::kernel::layout::Layout;

const MAIN_FILE: &str = "SKILL.md";

/// The real paths of folders and of single files.
#[derive(Default)]
pub struct SkillFiles(Vec<String>);

impl SkillFiles {
    pub async fn of(host: &Host, layout: &Layout, skills: &[Skill]) -> Self {
        let mut places = Vec::new();
        for skill in skills {
            let Ok(file) = host.resolve(&skill.file_path).await else { continue };
            // Any other skill is one file, among files that have nothing to do with it.
            let mains = [&skill.file_path, &file.path].into_iter().filter(|it| path::file_name(it) == MAIN_FILE);
            for folder in mains.filter_map(|main| path::parent(main)) {
                let Ok(real) = host.resolve(folder).await else { continue };
                let holds_more = [&layout.facts.home, &layout.facts.agent_dir, &layout.tree];
                if !holds_more.iter().any(|other| path::is_within(&real.path, other)) {
                    places.push(real.path);
                }
            }
            places.push(file.path);
        }
        Self(places)
    }

    pub fn contains(&self, real: &str) -> bool {
        self.0.iter().any(|place| path::is_within(place, real))
    }
}
