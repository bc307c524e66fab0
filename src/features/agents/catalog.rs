//! All agents in order of precedence, and the names that they answer to.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::{Agent, Scope};
use crate::base::text;

macro_rules! built_in {
    ($($name:literal),*) => { [$((concat!($name, ".md"), include_str!(concat!("../../../agents/", $name, ".md")))),*] };
}

static FILES: [(&str, &str); 9] = built_in![
    "scout",
    "planner",
    "worker",
    "reviewer",
    "researcher",
    "delegate",
    "oracle",
    "context-builder",
    "conflict-resolver"
];

thread_local! {
    static BUILT_IN: Vec<Rc<Agent>> = FILES
        .iter()
        .map(|(file, text)| Rc::new(super::parse(file, Scope::BuiltIn, text).expect("built-in agents are valid")))
        .collect();
}

/// The file of a built-in agent.
pub fn built_in_text(agent: &Agent) -> Option<&'static str> {
    FILES.iter().find(|(file, _)| agent.scope == Scope::BuiltIn && *file == agent.path).map(|(_, text)| *text)
}

/// The built-in agent whose place an agent with this name and stem would take.
pub fn built_in_named(name: &str, stem: &str) -> Option<Rc<Agent>> {
    thread_local! {
        static CATALOG: Catalog = Catalog::new(Vec::new());
    }
    CATALOG.with(|built_in| built_in.get(name).or(built_in.get(stem)).cloned())
}

/// Of two agents with one name, the one with the lower rank wins.
fn rank(agent: &Agent) -> (bool, Scope) {
    (agent.is_borrowed, agent.scope)
}

#[derive(Debug, thiserror::Error)]
#[error("There is no agent \"{name}\".{suggestion} Agents: {known}.")]
pub struct UnknownAgent {
    name: String,
    suggestion: String,
    known: String,
}

#[derive(Clone)]
pub struct Catalog {
    custom: Vec<Rc<Agent>>,
    /// Every call loads the catalog, and most look nothing up.
    ordered: Rc<OnceCell<Ordered>>,
}

struct Ordered {
    agents: Vec<Rc<Agent>>,
    /// By lower-case name or stem, bare and with its scope: all that answer to it, the winner first.
    index: HashMap<String, Vec<usize>>,
}

impl Ordered {
    fn new(mut agents: Vec<Rc<Agent>>) -> Self {
        agents.extend(BUILT_IN.with(Vec::clone));
        agents.sort_by_key(|agent| rank(agent));
        let mut keys: Vec<((bool, Scope), bool, usize, &str)> = Vec::new();
        for (at, agent) in agents.iter().enumerate() {
            keys.extend([(rank(agent), false, at, agent.name.as_str()), (rank(agent), true, at, agent.stem.as_str())]);
        }
        // Within a scope, any agent's name comes before any file's stem.
        keys.sort();
        let mut index: HashMap<_, Vec<usize>> = HashMap::new();
        for &((_, scope), _, at, name) in &keys {
            index.entry(format!("{scope}/{name}").to_lowercase()).or_default().push(at);
        }
        // After those, so that a file named "built-in/scout" cannot pose as the built-in agent.
        for &(_, _, at, name) in &keys {
            index.entry(name.to_lowercase()).or_default().push(at);
        }
        Self { agents, index }
    }
}

impl Catalog {
    /// Takes the custom agents, with each scope's in order of precedence.
    pub fn new(custom: Vec<Rc<Agent>>) -> Self {
        Self { custom, ordered: Rc::default() }
    }

    /// Whether its custom agents are these very ones, in this order.
    pub(super) fn is_of(&self, custom: &[Rc<Agent>]) -> bool {
        self.custom.iter().map(Rc::as_ptr).eq(custom.iter().map(Rc::as_ptr))
    }

    fn ordered(&self) -> &Ordered {
        self.ordered.get_or_init(|| Ordered::new(self.custom.clone()))
    }

    pub fn all(&self) -> &[Rc<Agent>] {
        &self.ordered().agents
    }

    /// Their positions in `all`, the winner first.
    fn answering_to(&self, name: &str) -> &[usize] {
        self.ordered().index.get(&name.trim().to_lowercase()).map_or(&[], Vec::as_slice)
    }

    /// The agents that can be named without their scope, each with that name.
    pub fn reachable(&self) -> impl Iterator<Item = (&str, &Rc<Agent>)> {
        self.all().iter().filter_map(|agent| Some((self.bare_name(agent)?, agent)))
    }

    pub fn has_custom_agents(&self) -> bool {
        !self.custom.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&Rc<Agent>> {
        self.answering_to(name).first().map(|&at| &self.all()[at])
    }

    /// The agent of this name, and the others in its scope that answer to it.
    pub fn namesakes(&self, name: &str) -> Vec<&Rc<Agent>> {
        let (all, agents) = (self.answering_to(name), self.all());
        let in_scope: BTreeSet<_> = all.iter().filter(|&&at| rank(&agents[at]) == rank(&agents[all[0]])).collect();
        in_scope.into_iter().map(|&at| &agents[at]).collect()
    }

    pub fn find(&self, name: &str) -> Result<&Rc<Agent>, UnknownAgent> {
        self.get(name).ok_or_else(|| {
            let names = || self.reachable().map(|(name, _)| name);
            let unscoped = name.split_once('/').map_or(name, |(_, rest)| rest);
            let suggestion = text::did_you_mean(unscoped, names());
            UnknownAgent { name: text::one_line(name, 100), suggestion, known: text::short_list(names(), 20) }
        })
    }

    /// The agent that takes this one's name.
    pub fn shadowed_by(&self, agent: &Rc<Agent>) -> Option<&Rc<Agent>> {
        self.get(&agent.name).filter(|winner| !Rc::ptr_eq(winner, agent))
    }

    /// A name that leads to this agent. One without spaces is preferred, as it is easier to type.
    fn bare_name<'a>(&self, agent: &'a Rc<Agent>) -> Option<&'a str> {
        let (name, stem) = (agent.name.as_str(), agent.stem.as_str());
        let names = if name.contains(' ') { [stem, name] } else { [name, stem] };
        names.into_iter().find(|name| self.get(name).is_some_and(|found| Rc::ptr_eq(found, agent)))
    }
}
