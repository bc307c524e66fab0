//! Token estimates, held against two real tokenizers.

mod estimate;
mod fitting;
mod kinds;

/// The counts under o200k_base and cl100k_base.
pub fn real_counts(text: &str) -> [usize; 2] {
    [tiktoken_rs::o200k_base_singleton(), tiktoken_rs::cl100k_base_singleton()]
        .map(|tokenizer| tokenizer.count_ordinary(text))
}
