//! YAML as a small tree of texts, with limits that keep a hostile file cheap.
//!
//! serde_yaml gives a scalar as it was written only to a reader that asks for a string, and a reader
//! cannot ask before it knows that a scalar comes. So a text is read twice: for its shape, and then
//! for its scalars.

use std::fmt;

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, EnumAccess, IgnoredAny, MapAccess, SeqAccess};
use serde::de::{VariantAccess, Visitor};

const MAX_DEPTH: usize = 32;
/// The size of all nodes once aliases are expanded. serde_yaml's own limit lets one wide anchor through.
const MAX_BYTES: usize = 1 << 20;
/// What each node counts, beside its text.
const NODE_BYTES: usize = 8;
/// The parser reads the whole text before a depth can be refused, in time that grows with the square of it.
const MAX_BRACKETS: usize = 1_000;

/// Scalars stay text, so that a name like `no` or a model like `4.10` is not taken for another type.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    /// Empty for null.
    Text(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

#[derive(Debug, PartialEq)]
pub enum YamlError {
    Invalid,
    Excessive,
}

impl Node {
    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text.trim()) } else { None }
    }
}

/// Reads the documents of one file, which share one allowance.
#[derive(Default)]
pub struct Reader {
    bytes: usize,
    depth: usize,
    is_exceeded: bool,
}

impl Reader {
    pub fn read(&mut self, text: &str) -> Result<Node, YamlError> {
        if text.matches(['[', '{']).count() > MAX_BRACKETS {
            return Err(YamlError::Excessive);
        }
        let document = || serde_yaml::Deserializer::from_str(text);
        let shape = (&mut *self).deserialize(document());
        shape.and_then(|shape| Filler { shape, reader: self }.deserialize(document())).map_err(|error| {
            // The library's errors have no kinds, so its own limit on aliases is known by its message.
            let is_excessive = self.is_exceeded || error.to_string().starts_with("repetition limit exceeded");
            if is_excessive { YamlError::Excessive } else { YamlError::Invalid }
        })
    }

    fn enter_collection<E: de::Error>(&mut self) -> Result<(), E> {
        self.is_exceeded |= self.depth > MAX_DEPTH;
        self.charge(0)
    }

    fn charge<E: de::Error>(&mut self, bytes: usize) -> Result<(), E> {
        self.bytes += bytes;
        self.is_exceeded |= self.bytes > MAX_BYTES;
        if self.is_exceeded { Err(E::custom("the document is too large")) } else { Ok(()) }
    }
}

/// What the first pass learns.
pub enum Shape {
    Null,
    Scalar,
    List(Vec<Shape>),
    Map(Vec<(String, Shape)>),
}

impl<'de> DeserializeSeed<'de> for &mut Reader {
    type Value = Shape;

    fn deserialize<D: Deserializer<'de>>(self, node: D) -> Result<Shape, D::Error> {
        self.depth += 1;
        let shape = self.charge(NODE_BYTES).and_then(|()| node.deserialize_any(&mut *self));
        self.depth -= 1;
        shape
    }
}

macro_rules! visit_scalars {
    ($($method:ident($type:ty))*) => {
        $(fn $method<E>(self, _: $type) -> Result<Shape, E> {
            Ok(Shape::Scalar)
        })*
    };
}

impl<'de> Visitor<'de> for &mut Reader {
    type Value = Shape;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any YAML")
    }

    visit_scalars!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_i128(i128) visit_u128(u128) visit_f64(f64) visit_str(&str));

    fn visit_unit<E>(self) -> Result<Shape, E> {
        Ok(Shape::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Shape, A::Error> {
        self.enter_collection()?;
        let items = std::iter::from_fn(|| list.next_element_seed(&mut *self).transpose());
        items.collect::<Result<_, _>>().map(Shape::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Shape, A::Error> {
        self.enter_collection()?;
        let mut entries = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            self.charge(key.len())?;
            entries.push((key, map.next_value_seed(&mut *self)?));
        }
        Ok(Shape::Map(entries))
    }

    /// A node with a tag, which is ignored.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Shape, A::Error> {
        tagged.variant::<IgnoredAny>()?.1.newtype_variant_seed(self)
    }
}

/// The second pass, which reads a node of a known shape.
struct Filler<'a> {
    shape: Shape,
    reader: &'a mut Reader,
}

impl<'de> DeserializeSeed<'de> for Filler<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, node: D) -> Result<Node, D::Error> {
        match self.shape {
            Shape::Null => IgnoredAny::deserialize(node).map(|_| Node::Text(String::new())),
            Shape::Scalar => {
                let text = String::deserialize(node)?;
                self.reader.charge(text.len()).map(|()| Node::Text(text))
            }
            Shape::List(_) => node.deserialize_seq(self),
            Shape::Map(_) => node.deserialize_map(self),
        }
    }
}

impl<'de> Visitor<'de> for Filler<'_> {
    type Value = Node;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the same YAML as before")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let Shape::List(shapes) = self.shape else { return Err(de::Error::custom("the shape has changed")) };
        let items = shapes
            .into_iter()
            .filter_map(|shape| list.next_element_seed(Filler { shape, reader: self.reader }).transpose());
        items.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let Shape::Map(shapes) = self.shape else { return Err(de::Error::custom("the shape has changed")) };
        let mut entries = Vec::new();
        for (key, shape) in shapes {
            map.next_key::<IgnoredAny>()?;
            entries.push((key, map.next_value_seed(Filler { shape, reader: self.reader })?));
        }
        Ok(Node::Map(entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scalars_stay_as_they_are_written() {
        let texts = ["4.10", "0x1F", "True", "", "null", "x", "4.10"].map(|text| Node::Text(text.into()));
        assert_eq!(
            Reader::default().read("[&a 4.10, 0x1F, True, ~, 'null', !tag x, *a]"),
            Ok(Node::List(texts.into()))
        );
    }

    #[test]
    fn aliases_cannot_blow_a_document_up() {
        let levels = (1..10).map(|level| format!("- &{level} [{}]\n", format!("*{},", level - 1).repeat(9)));
        let deep = format!("- &0 x\n{}", levels.collect::<String>());
        let repeating = |anchored: &str| format!("- &a {anchored}\n- [{}]", "*a,".repeat(3_000));
        let wide = repeating(&format!("[{}]", "x,".repeat(3_000)));
        let long_number = repeating(&format!("0.{}", "1".repeat(3_000)));
        for bomb in [deep, wide, repeating(&"x".repeat(3_000)), long_number, "&a [*a]".into(), "[".repeat(100_000)] {
            assert_eq!(Reader::default().read(&bomb), Err(YamlError::Excessive), "{bomb:.40}");
        }
    }
}
