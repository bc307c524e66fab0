//! A state that the user has edited by hand.

use serde_json::Value;

use super::stored::*;
use crate::harness::world::{World, assert_has};

const COMMENTED: &str = r#"// Agreed with the team.
{
  "goal": "Refresh tokens", // Not sessions.
  "status": "paused", /* Until May. */
  "chain": null,
  "validationContracts": [
    // The slow one.
    {
      "id": "unit",
      // Needs a database.
      "commands": ["make db", "make test"],
      "files": ["auth.ts"],
    },
  ],
  "checkpoints": [
    // None yet.
  ],
}
"#;

#[test]
fn comments_survive_every_kind_of_change() {
    let summary = "A \"quote\", a \\, a line\nbreak, \u{1} and // no comment.";
    let changes = [
        checkpoint("f", summary),
        contract("f", "unit", "make check"),
        contract("f", "lint", "make lint"),
        skill("f", "s"),
    ];
    let changed = |text: &str| {
        let mut world = World::ungated().file(&state_file("f"), text);
        store(&mut world, &changes).iter().for_each(|told| assert_has(told, "Stored"));
        world.read(&state_file("f")).unwrap().to_owned()
    };
    let parse = |text: &str| jsonc_parser::parse_to_serde_value::<Value>(text, &Default::default()).unwrap();
    let text = changed(COMMENTED);
    for comment in ["Agreed with", "Not sessions.", "Until May.", "The slow one.", "Needs a database.", "None yet."] {
        assert_has(&text, comment);
    }
    assert_eq!(parse(&text), parse(&changed(&parse(COMMENTED).to_string())));
}
