//! Writes the TypeScript types of everything that crosses the bridge.

use std::collections::BTreeMap;

use chalin::host::exchange::{Answer, Outgoing};
use chalin::host::ports::TableVisitor;
use ts_rs::{Config, TS, TypeVisitor};

struct Generator {
    config: Config,
    declarations: BTreeMap<String, String>,
    rows: String,
}

impl TypeVisitor for Generator {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        T::visit_generics(self);
        // Only named types have an output path.
        if T::output_path().is_some() {
            let declaration = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            let name = T::ident(&self.config);
            match self.declarations.insert(name.clone(), declaration.clone()) {
                None => T::visit_dependencies(self),
                Some(earlier) => assert_eq!(earlier, declaration, "two types are named {name}"),
            }
        }
    }
}

impl TableVisitor for Generator {
    fn row<Input: TS + 'static, Output: TS + 'static>(&mut self, name: &str) {
        self.visit::<Input>();
        self.visit::<Output>();
        let (input, output) = (Input::name(&self.config), Output::name(&self.config));
        self.rows += &format!("  \"{name}\": {{ input: {input}; output: {output} }};\n");
    }
}

fn main() -> std::io::Result<()> {
    let path = std::env::args().nth(1).expect("usage: protocol <output file>");
    let config = Config::new().with_large_int("number");
    let mut generator = Generator { config, declarations: BTreeMap::new(), rows: String::new() };
    generator.visit::<Outgoing<()>>();
    generator.visit::<Answer<()>>();
    chalin::host::ports::visit(&mut generator);
    let ports = std::mem::take(&mut generator.rows);
    chalin::app::calls::visit(&mut generator);

    let types: Vec<String> = generator.declarations.into_values().collect();
    let source = format!(
        "// Generated from the Rust types by `npm run lint`. Do not edit.\n\n\
         export interface PortTable {{\n{ports}}}\n\nexport interface CallTable {{\n{}}}\n\n{}",
        generator.rows,
        types.join("\n"),
    );
    std::fs::write(path, source)
}
