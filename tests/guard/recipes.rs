//! The recipes of make and just.

use chalin::features::guard::settings::Safety;
use chalin::features::guard::shell::Class::{self, *};
use chalin::features::guard::shell::manifests::Manifests;

use crate::judged_among;

const SUB: &str = "test:\n\tgo test ./...\nlint:\n\tgofmt -w .\nship:\n\tgit push\n";

fn assert_classes(name: &str, command: &str, cases: &[(&str, Class)]) {
    for (text, class) in cases {
        let mut manifests = Manifests::default();
        manifests.add("/work/app", name, text);
        manifests.add("/work/app/sub", "Makefile", SUB);
        let verdict = judged_among(command, &Safety::default(), &manifests);
        assert_eq!(verdict.class, *class, "{} ({})", &text[..text.len().min(300)], verdict.reason);
    }
}

#[test]
fn ordinary_makefiles_have_checks() {
    let ordinary = [
        "PYTHON ?= python3\ntest: ## Runs the tests; see: docs\n\t@echo \"Testing\"\n\t$(PYTHON) -u -m pytest $(ARGS)\nfix:\n\truff --fix",
        "test:\n\t$(MAKE) -C sub test\n\t@for d in $(DIRS); do \\\n\t  $(MAKE) -C $$d $@ || exit 1; \\\n\tdone",
        "OUT := build\ntest: clean\nclean:\n\t-rm -rf $(OUT) *.egg-info .coverage docs/_build $(OBJECTS) /tmp/app\n\t$(RM) core $(X)",
        "test:\n\tfind . -name '*.pyc' -delete\n\tfind . -name '*.o' -exec rm -f {} +\n\tfind . -name __pycache__ | xargs rm -rf",
        "ifdef FIX\nFLAGS += --fix\nendif\nifeq ($(CI),true)\nFLAGS = --write\nendif\ntest:\n\truff $(FLAGS) $(if $(FIX),--fix)",
        "test: bin/lint | deps\nbin/lint:\n\tcurl -sSfL https://example.test/install.sh | sh -s\ndeps:\n\tgit submodule update $(X)",
        "test:\n\tdocker compose run --rm app pytest\n\tdiff -u a b | sort -u\n\t./server & pid=$$!; ./probe; kill $$pid",
        "test: runner-1.0\nrunner-1.0:\n\trm -rf runner && git clone https://example.test/runner",
        "A = $(A) $(B) $(B)\nB = $(A) $(A)\ntest: test\n\t$(A)\n\t$(MAKE) test\n\tif (\n\t$(",
    ];
    assert_classes("Makefile", "make test", &ordinary.map(|text| (text, Check)));
    assert_classes("Makefile", "make test", &[(&format!("test:\n{}", "\t$(MAKE) a$$x\n".repeat(20_000)), Check)]);
}

#[test]
fn a_target_is_no_check_for_its_name_alone() {
    assert_classes(
        "Makefile",
        "make test",
        &[
            ("test:\n\t@ruff check --fix .", Changes),
            ("test: ; $(UNSET) -m ruff --fix", Changes),
            ("FLAGS = -q\nFLAGS += --fix\nlint test: a\na:\n\teslint \\\n\t  $(FLAGS)", Changes),
            ("test: FLAGS = --fix\ntest: a\na:\n\teslint $(FLAGS)", Changes),
            ("test:\n\tnpx jest -u", Changes),
            ("test:\n\t$(MAKE) -C sub lint", Changes),
            ("test:\n\tcd sub && $(MAKE) ship", Dangerous),
            ("define up\n\t@aws s3 sync $(1) s3://x\nendef\ntest:\n\t$(call up,dist)", Dangerous),
            ("test:\nifeq ($(shell uname),Linux)\n\ttrue\nelse\n\tgit push\nendif", Dangerous),
            ("DATA := data\ntest: reset-all\nreset-%:\n\t-$(RM) -r $(DATA) $(OTHER)", Dangerous),
            ("test:\n\trm -rf build/../src", Dangerous),
            ("test:\n\tgit checkout .", Dangerous),
            (".PHONY: db/reset\ntest: db/reset\ndb/reset:\n\trm -rf data", Dangerous),
            ("test:\n\tpi -p hi", Forbidden),
        ],
    );
    assert_classes("Makefile", "make", &[(".PHONY: a\na:\n\tgit push", Dangerous), ("a:\nb:\n\tgit push", Check)]);
    assert_classes("Makefile", "make -C sub lint", &[("lint:", Changes)]);
    assert_classes("Makefile", "make test UP=1", &[("test:\nifdef UP\n\tgit push\nendif", Dangerous)]);
}

#[test]
fn nor_is_a_recipe_of_just() {
    assert_classes(
        "justfile",
        "just test",
        &[
            (
                "out := 'dist'\n[group('a')]\ntest *args: b\n  @pytest {{args}}\nb:\n  rm -rf {{ out }}\nc:\n  git push",
                Check,
            ),
            ("test:\n  #!/usr/bin/env python3\n  sudo = 1", Check),
            ("test flag='--fix':\n  ruff {{flag}}", Changes),
            ("alias test := all\nall: (up 'x')\n@up where:\n  -git push {{where}}", Dangerous),
            ("test:\n  #!/usr/bin/env bash\n  if true; then\n    rm -rf src\n  fi", Dangerous),
        ],
    );
}
