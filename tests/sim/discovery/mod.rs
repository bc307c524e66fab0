//! The file index and the project snapshot.

mod without_git;
