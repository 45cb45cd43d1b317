//! Columns cross the C interface as Arrow record batches.

mod decode;
mod encode;

pub use decode::Fetched;
pub use encode::Batch;
