//! Agent files and the catalog.

mod files;
