//! From JSON to our types, and back.
//!
//! serde compiles a type's code once for each way of reading it, and serde_json's ways are large:
//! they inline the parser, and also take a list for a struct. Every type is read by `Reader`,
//! whose errors begin with the path of the field.

use serde::Serialize;
use serde::de::value::{StrDeserializer, StringDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Error as _, Expected, Unexpected, Visitor};
use serde_json::{Error, Result, Value};

pub fn read<T: DeserializeOwned>(value: &Value) -> Result<T> {
    take(value.clone())
}

pub fn take<T: DeserializeOwned>(value: Value) -> Result<T> {
    T::deserialize(Reader(value))
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    take(serde_json::from_str(text)?)
}

/// By way of text, for which the module has each type's code anyway.
pub fn value_of(value: &impl Serialize) -> Result<Value> {
    serde_json::from_str(&serde_json::to_string(value)?)
}

struct Reader(Value);

impl Reader {
    fn wrong(&self, expected: &dyn Expected) -> Error {
        let found = match &self.0 {
            Value::Null => Unexpected::Unit,
            Value::Bool(value) => Unexpected::Bool(*value),
            Value::Number(number) => {
                number.as_i64().map_or(Unexpected::Float(number.as_f64().unwrap_or_default()), Unexpected::Signed)
            }
            Value::String(text) => Unexpected::Str(text),
            Value::Array(_) => Unexpected::Seq,
            Value::Object(_) => Unexpected::Map,
        };
        Error::invalid_type(found, expected)
    }

    fn text(self, expected: &dyn Expected) -> Result<String> {
        if let Value::String(text) = self.0 { Ok(text) } else { Err(self.wrong(expected)) }
    }

    fn items(self, expected: &dyn Expected) -> Result<Items> {
        if let Value::Array(items) = self.0 {
            Ok(Items { rest: items.into_iter(), read: 0 })
        } else {
            Err(self.wrong(expected))
        }
    }

    fn members(self, expected: &dyn Expected) -> Result<Members> {
        match self.0 {
            Value::Object(members) => {
                Ok(Members { rest: members.into_iter(), name: String::new(), value: Value::Null })
            }
            _ => Err(self.wrong(expected)),
        }
    }

    /// A name, or an object with one member.
    fn variant(self, expected: &dyn Expected) -> Result<Variant> {
        match self.0 {
            Value::String(name) => Ok(Variant(name, Value::Null)),
            Value::Object(members) if members.len() == 1 => {
                let (name, content) = members.into_iter().next().unwrap_or_default();
                Ok(Variant(name, content))
            }
            _ => Err(self.wrong(expected)),
        }
    }
}

macro_rules! forward {
    ($target:ident: $($method:ident($($ignored:ty),*))*) => {
        $(fn $method<V: Visitor<'de>>(self, $(_: $ignored,)* visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        })*
    };
}

impl<'de> Deserializer<'de> for Reader {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(value),
            Value::Number(number) => number.deserialize_any(visitor),
            Value::String(text) => visitor.visit_string(text),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Object(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let text = self.text(&visitor)?;
        visitor.visit_string(text)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let items = self.items(&visitor)?;
        visitor.visit_seq(items)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let members = self.members(&visitor)?;
        visitor.visit_map(members)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        let variant = self.variant(&visitor)?;
        visitor.visit_enum(variant)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    forward!(deserialize_string: deserialize_str() deserialize_char() deserialize_identifier());
    forward!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&str, usize));
    forward!(deserialize_map: deserialize_struct(&str, &[&str]));
    serde::forward_to_deserialize_any!(bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 bytes byte_buf unit unit_struct);
}

/// Puts one more step before the path of an error. Only a path begins with a backtick.
#[cold]
fn within(step: &str, error: Error) -> Error {
    let message = error.to_string();
    Error::custom(match message.strip_prefix('`') {
        Some(rest) => format!("`{step}{}{rest}", if rest.starts_with('[') { "" } else { "." }),
        None => format!("`{step}`: {message}"),
    })
}

struct Items {
    rest: std::vec::IntoIter<Value>,
    read: usize,
}

impl Items {
    fn next_item(&mut self) -> Option<Reader> {
        self.read += 1;
        self.rest.next().map(Reader)
    }

    #[inline(never)]
    fn placed(&self, error: Error) -> Error {
        within(&format!("[{}]", self.read - 1), error)
    }
}

impl<'de> de::SeqAccess<'de> for Items {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next_item().map(|item| seed.deserialize(item).map_err(|error| self.placed(error))).transpose()
    }
}

struct Members {
    rest: serde_json::map::IntoIter,
    /// The member whose name was read last.
    name: String,
    value: Value,
}

impl Members {
    fn next_name(&mut self) -> Option<StrDeserializer<'_, Error>> {
        (self.name, self.value) = self.rest.next()?;
        Some(StrDeserializer::new(&self.name))
    }

    #[inline(never)]
    fn placed(&self, error: Error) -> Error {
        within(&super::text::one_line(&self.name, 60), error)
    }
}

impl<'de> de::MapAccess<'de> for Members {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next_name().map(|name| seed.deserialize(name)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(Reader(self.value.take())).map_err(|error| self.placed(error))
    }
}

struct Variant(String, Value);

impl<'de> de::EnumAccess<'de> for Variant {
    type Error = Error;
    type Variant = Reader;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Reader)> {
        Ok((seed.deserialize(StringDeserializer::<Error>::new(self.0))?, Reader(self.1)))
    }
}

impl<'de> de::VariantAccess<'de> for Reader {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        de::Deserialize::deserialize(self)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_map(visitor)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde::Deserialize;

    use super::*;

    #[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default)]
    struct Plan {
        steps: Vec<Step>,
        sizes: BTreeMap<String, (u8, Option<f64>)>,
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Step {
        kind: Kind,
    }

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Kind {
        Plain,
        Named(String),
        Timed { ms: u64 },
    }

    #[test]
    fn it_reads_what_serde_json_reads_and_writes_it_back() {
        let text = r#"{"steps":[{"kind":"Plain"},{"kind":{"Named":"é"}},{"kind":{"Timed":{"ms":18446744073709551615}}}],"sizes":{"a":[1,null],"b":[2,0.1]}}"#;
        let plan: Plan = parse(text).unwrap();
        assert_eq!(plan, serde_json::from_str(text).unwrap());
        assert_eq!(value_of(&plan).unwrap().to_string(), text);
        assert_eq!(parse::<Plan>(r#"{"other":[{}]}"#).unwrap(), Plan::default());
    }

    #[test]
    fn an_error_names_the_path_of_its_field() {
        for (text, start) in [
            (r#"{"steps":"x"}"#, "`steps`: invalid type: string"),
            (r#"{"steps":[{"kind":"Plain"},{}]}"#, "`steps[1]`: missing field `kind`"),
            (r#"{"steps":[{"kind":"Odd"}]}"#, "`steps[0].kind`: unknown variant `Odd`"),
            (r#"{"steps":[["Plain"]]}"#, "`steps[0]`: invalid type: sequence"),
            (r#"{"sizes":{"a":[300,null]}}"#, "`sizes.a[0]`: invalid value: integer `300`"),
            ("null", "invalid type: null"),
        ] {
            let error = parse::<Plan>(text).unwrap_err().to_string();
            assert!(error.starts_with(start), "{error}");
        }
    }
}
