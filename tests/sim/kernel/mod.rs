//! Trust, and requests to models.

mod model_requests;
mod outages;
mod pictures;
mod reloading;
mod trust;
