//! Whether every seat has someone to answer for it. Nobody is asked, and no program is run.

use std::collections::BTreeMap;

use super::personas::Persona;
use super::settings::ConsultConfig;
use super::staffing::{Responder, SeatRequest, Staffing};
use crate::base::{path, text};
use crate::host::Host;
use crate::host::files::EntryKind;
use crate::host::models::Models;
use crate::host::session::{Facts, Variables};
use crate::kernel::feature::{Area, Checkup};
use crate::view::Finding;

pub async fn check(host: &Host, config: &ConsultConfig, models: &Models, facts: &Facts, checkup: &mut Checkup) {
    let (council, debate) = (&config.modes.council, &config.modes.debate);
    let mut seat_requests = vec![
        ("solo", Ok(SeatRequest::solo(config))),
        ("gut-check", Ok(SeatRequest::gut_check(config))),
        ("synthesizer", Ok(SeatRequest::synthesizer(config))),
    ];
    for name in council.members.iter().chain([&debate.advocate, &debate.critic]) {
        if seat_requests.iter().all(|(seat, _)| seat != name) {
            seat_requests.push((name, Persona::find(config, name).map(|persona| persona.seat_request(config))));
        }
    }
    let (staffing, count) = (Staffing::new(config, models), seat_requests.len());
    // One cause often takes several seats.
    let mut seats_by_problem: BTreeMap<(String, String), Vec<&str>> = BTreeMap::new();
    for (seat, seat_request) in seat_requests {
        let problem = match seat_request.map(|seat_request| staffing.staff(&seat_request)) {
            Err(error) => ("no such persona".into(), error.to_string()),
            Ok(Responder::Nobody { wanted, reason }) => (format!("{wanted} cannot answer"), format!("Why: {reason}")),
            Ok(Responder::Cli(cli)) if facts.lacks_processes => (
                format!("this host cannot run the program {}", cli.command),
                "Give the seat a model with /consult.".into(),
            ),
            Ok(Responder::Cli(cli)) if find_program(host, &cli.command, &facts.cwd).await.is_none() => (
                format!("the program {} is not installed", cli.command),
                "Install it on your PATH, or give the seat a model with /consult.".into(),
            ),
            Ok(Responder::Model { choice, .. }) => {
                checkup.models.insert(choice.model.key());
                continue;
            }
            Ok(_) => continue,
        };
        seats_by_problem.entry(problem).or_default().push(seat);
    }
    if seats_by_problem.is_empty() {
        checkup.of(Area::Models).push(Finding::fine(format!("All {count} advisor seats are filled")));
    }
    let finding = |((what, fix), seats)| Finding::failed(format!("Advisor {}: {what}", text::list::<&str>(seats)), fix);
    checkup.of(Area::Models).extend(seats_by_problem.into_iter().map(|entry: (_, Vec<_>)| finding(entry)));
}

pub(super) async fn find_program(host: &Host, program: &str, cwd: &str) -> Option<String> {
    let variables = host.request(Variables { names: vec!["PATH", "PATHEXT"], secrets: Vec::new() }).await;
    let variables = variables.unwrap_or_default();
    let (folders, endings) = (variables.get("PATH").map_or("", String::as_str), variables.get("PATHEXT"));
    let program = program.replace('\\', "/");
    let folders: Vec<&str> = match endings {
        _ if program.contains('/') => vec![cwd],
        Some(_) => folders.split(';').collect(),
        None => folders.split(':').collect(),
    };
    // Beside each `.cmd` shim, npm puts a shell script without an ending, which Windows cannot start.
    let as_it_is = (endings.is_none() || path::file_name(&program).contains('.')).then_some("");
    for folder in folders.into_iter().filter(|folder| !folder.is_empty()) {
        for ending in as_it_is.into_iter().chain(endings.into_iter().flat_map(|all| all.split(';'))) {
            let file = path::resolve(&folder.replace('\\', "/"), &format!("{program}{ending}"));
            if host.stat(&file).await.is_ok_and(|entry| entry.is_some_and(|it| it.kind != EntryKind::Folder)) {
                return Some(file);
            }
        }
    }
    None
}
