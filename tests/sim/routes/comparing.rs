//! What `/chalin compare` refuses on a host without worktrees. The rest needs real git.

use crate::harness::script::*;
use crate::harness::world::{World, assert_has};

#[test]
fn without_worktrees_or_with_an_unknown_model_nothing_is_paid() {
    let writes = |asked: &Asked| if asked.turn() > 0 { say("Done.") } else { write("a", "new\n") };
    let mut world = World::ungated().without_processes().script(writes);
    world.route(route("single", &[step("a", "worker", &[])]));
    let asked = world.asked.len();
    assert_has(world.command("compare"), "Contenders need worktrees, and there can be none, because this host has no");
    assert_has(world.command("compare nobody/nothing"), "\"nobody/nothing\" is neither a run nor a model");
    assert_has(world.command("compare fast nothing"), "\"nothing\" is no model");
    assert_eq!(world.asked.len(), asked);
}
