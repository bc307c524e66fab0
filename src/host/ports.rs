//! The table of ports: every request that the core can make, with its name and its reply.

use std::collections::BTreeMap;

use serde::Serialize;
use serde::de::DeserializeOwned;
use ts_rs::TS;

use super::{database, events, files, models, primary, session, system, tools, ui, web};

pub trait Port: Serialize {
    const NAME: &'static str;
    type Output: DeserializeOwned;
}

/// Walks a table of named inputs and outputs. The TypeScript generator is one.
pub trait TableVisitor {
    fn row<Input: TS + 'static, Output: TS + 'static>(&mut self, name: &str);
}

macro_rules! ports {
    ($($name:literal: $input:ty => $output:ty,)*) => {
        $(impl Port for $input {
            const NAME: &'static str = $name;
            type Output = $output;
        })*

        pub fn visit(visitor: &mut impl TableVisitor) {
            $(visitor.row::<$input, $output>($name);)*
        }
    };
}

ports! {
    "process.run": system::RunProcess => system::ProcessOutput,
    "process.launch": system::Launch => (),
    "http.json": system::JsonRequest => system::HttpResponse,
    "calls.start": system::StartCall => (),
    "events.emit": events::EmitEvent => (),
    "calls.detach": system::DetachCall => (),

    "web.lookUp": web::LookUp => Vec<String>,
    "web.request": web::WebRequest => web::WebResponse,

    "files.stat": files::Stat => Vec<Option<files::Entry>>,
    "files.list": files::List => Vec<files::Entry>,
    "files.resolve": files::Resolve => files::Resolved,
    "files.read": files::Read => files::Contents,
    "files.digest": files::Fingerprint => Vec<Option<String>>,
    "files.write": files::Write => (),
    "files.remove": files::Remove => (),
    "files.move": files::Move => (),
    "files.identify": files::IdentifyFolders => Vec<Option<files::FolderId>>,
    "files.loaded": files::ListLoaded => Vec<String>,
    "files.removeFolder": files::RemoveFolder => (),
    "files.makeFolder": files::MakeFolder => (),
    "files.makeLinks": files::MakeLinks => (),
    "files.setPermissions": files::SetPermissions => (),
    "files.lock": files::Lock => files::Holder,

    "database.identify": database::Identify => Option<database::DatabaseFile>,
    "database.lock": database::LockDatabase => files::Holder,

    "session.messageDetails": session::GetMessageDetails => Vec<serde_json::Value>,
    "session.variables": session::Variables => BTreeMap<String, String>,
    "session.allVariables": session::AllVariables => BTreeMap<String, String>,
    "session.facts": session::GetFacts => session::Facts,
    "session.trust": session::GetTrust => session::HostTrust,
    "session.conversation": session::GetConversation => session::Conversation,
    "session.messages": session::GetMessages => Vec<session::SessionMessage>,
    "session.pictures": session::GetPictures => Vec<serde_json::Value>,
    "session.inventory": session::GetInventory => Vec<session::Registration>,
    "session.entries": session::GetEntries => Vec<serde_json::Value>,
    "session.addEntry": session::AddEntry => (),
    "session.prompts": session::GetPrompts => Vec<session::SessionPrompt>,
    "session.goBack": session::GoBack => bool,
    "session.post": session::Post => (),

    "primary.configure": primary::Configure => primary::Primary,
    "primary.isBusy": primary::IsBusy => bool,
    "primary.sendPrompt": primary::SendPrompt => (),
    "primary.runCall": primary::RunCall => primary::CallNews,
    "primary.waitUntilIdle": primary::WaitUntilIdle => (),
    "primary.renderPrompt": primary::RenderPrompt => String,

    "models.list": models::ListModels => models::Models,
    "models.listKnown": models::ListKnownModels => Vec<String>,
    "models.settings": models::GetModelSettings => models::ModelSettings,
    "models.keepConnection": models::KeepConnection => (),
    "models.complete": models::Complete => models::Completed,
    "models.probe": models::Probe => models::Probed,
    "models.recordUsage": models::RecordUsage => (),

    "tools.offer": tools::OfferTools => Vec<String>,
    "tools.list": tools::ListTools => tools::Tools,
    "tools.announce": tools::AnnounceCall => tools::Admission,
    "tools.run": tools::RunTool => tools::ToolOutput,
    "tools.conclude": tools::ConcludeCall => tools::ToolOutput,

    "ui.show": ui::Show => (),
    "ui.card": ui::Card => (),
    "ui.download": ui::Download => (),
    "ui.ask": ui::Ask => Option<usize>,
    "ui.pick": ui::Pick => Option<usize>,
    "ui.input": ui::Input => Option<String>,
    "ui.edit": ui::Edit => Option<String>,
    "ui.form": ui::ShowForm => bool,
    "ui.formReplies": ui::FormReplies => Vec<Option<ui::FormReply>>,
    "ui.openPanels": ui::OpenPanels => (),
    "ui.panel": ui::ShowPanel => crate::view::panel::Gesture,
    "ui.status": ui::SetStatus => (),
    "ui.progress": ui::Progress => (),
}
