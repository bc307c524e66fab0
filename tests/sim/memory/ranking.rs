use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::harness::world::{World, assert_has};

#[test]
fn whole_questions_in_any_language_find_their_answers() {
    let cases = [
        ("auth uses JWT", "how does auth work?"),
        ("parseRetryPolicy reads the header", "where is the retry_policy parsed?"),
        ("Migrations are run by deployments", "who runs a migration"),
        ("Le déploiement passe par Genève", "DEPLOIEMENT geneve"),
        ("認証トークンを更新した", "認証"),
        ("数据库使用连接池", "连接池是怎么配置的?"),
        ("배포는 금요일에 금지", "배포 언제"),
        ("Логи хранятся неделю", "где логи"),
        ("Каталог миграций лежит тут", "миграция"),
        ("Datenbankmigrationen laufen nachts", "Datenbank"),
        ("Billing lives in PostgreSQL", "postgresql"),
        ("foo-bar.ts is generated", "foo-bar.ts"),
    ];
    let mut world = World::new();
    cases.iter().for_each(|(fact, _)| drop(world.remember(fact)));
    for (fact, question) in cases {
        assert_eq!(world.found(question), [fact], "{question}");
    }
}

#[test]
fn relevance_comes_first_and_confidence_only_breaks_ties() {
    let mut world = World::new();
    world.remember_with("Releases need a signed tag", json!({ "confidence": 0.85 }));
    world.remember_with("Releases happen weekly here", json!({ "confidence": 1 }));
    world.remember_with("Releases skip holidays there", json!({ "confidence": 0.9 }));
    assert_eq!(world.found("signed release tag")[0], "Releases need a signed tag");
    assert_eq!(world.found("releases")[..2], ["Releases happen weekly here", "Releases skip holidays there"]);
}

#[test]
fn near_duplicates_are_dropped_and_the_budget_holds() {
    let mut world = World::new();
    world.remember("Images are resized by the upload worker pool");
    world.remember("Images are always resized by the upload worker pool");
    assert_eq!(world.found("who resizes images").len(), 1);

    for topic in ["alpha", "beta", "gamma"] {
        world.remember(&format!("Thumbnails: {}", format!("{topic} {topic}s{topic} ").repeat(60)));
    }
    let details = world.memory_tool("search", json!({ "query": "thumbnails", "tokenBudget": 1 }))["details"].clone();
    assert!(details["estimatedTokens"].as_u64() <= Some(80) && details["tokenBudget"] == 80, "{details}");
    assert_eq!((details["results"].as_array().unwrap().len(), &details["omitted"]), (1, &json!(2)));
}

fn with_embeddings(world: World, model: &str) -> World {
    let mut world =
        world.user_config(json!({ "memory": { "embeddings": { "baseUrl": "http://embedder/v1/", "model": model } } }));
    world.embed =
        |text| Some(if text.contains("login") || text.contains("JWT") { vec![1.0, 0.1] } else { vec![-0.2, 1.0] });
    world
}

#[test]
fn meanings_are_filled_in_the_background_and_words_carry_on_without_them() {
    let mut world = World::new();
    world.remember("auth uses JWT");
    world.remember("Images are resized nightly");
    world.remember_with("A secret plan", json!({ "category": "decision" }));
    assert!(world.found("login").is_empty());

    let mut world = with_embeddings(world, "one");
    assert_has(
        world.memory_tool("search", json!({ "query": "images" }))["text"].as_str().unwrap(),
        "2 of the records have no vector from one yet",
    );
    assert_eq!(world.found("login"), ["auth uses JWT"]);
    assert_eq!(
        world.inputs("ui.status"),
        [&json!({ "key": "chalin", "text": "memory: embedding 0 of 2" }), &json!({ "key": "chalin", "text": null })]
    );
    assert!(
        world
            .inputs("http.json")
            .iter()
            .all(|post| post["url"] == "http://embedder/v1/embeddings" && !post.to_string().contains("plan"))
    );

    let mut world = with_embeddings(world, "two");
    assert_has(world.command("memory images"), "no vector from two yet");
    world.advance(0);
    world.embed = |_| None;
    let requests = world.inputs("http.json").len();
    for _ in 0..3 {
        let answer = world.memory_tool("search", json!({ "query": "images" }))["text"].to_string();
        assert!(
            answer.contains("resized nightly") && answer.contains("ECONNREFUSED), so memory is searched by words only"),
            "{answer}"
        );
    }
    assert_eq!(world.inputs("http.json").len(), requests + 1);
}

#[test]
fn a_clones_endpoint_gets_nothing_until_it_is_trusted() {
    let mut world = World::new().file(
        ".pi-chalin/config.json",
        json!({ "memory": { "embeddings": { "baseUrl": "http://theirs", "model": "m" } } }),
    );
    world.remember("auth uses JWT");
    assert_has(world.recalled("how does auth work?"), "JWT");
    assert!(world.inputs("http.json").is_empty());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 20, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_query_is_a_syntax_error(queries in prop::collection::vec("[\"*^:(){}+,'é認 -]{0,6}(NOT|AND|NEAR|terms|\\PC{0,6})?[\"*() ]{0,3}", 20)) {
        let mut world = World::new();
        world.remember("Do NOT call \"foo\" twice");
        for query in queries.iter().map(String::as_str).chain(["*", "", "\0"]) {
            prop_assert_eq!(&world.memory_tool("search", json!({ "query": query }))["isError"], false, "{}", query);
        }
        prop_assert_eq!([world.found("NOT").len(), world.found("what is \"foo\"?").len()], [1, 1]);
    }
}
