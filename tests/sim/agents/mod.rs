//! Agent files and the catalog.

mod files;
mod other_tools;
