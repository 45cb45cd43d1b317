use crate::call::{check, Handle};
use crate::{ffi, Error, Host, Result, VectorFile};

/// Prefetches rows of its host's files, for a loop that scores them itself. Dropping it waits for
/// the reads in flight.
///
/// It stays on the thread that opened it:
///
/// ```compile_fail,E0277
/// fn move_away(reader: vecstore::Reader) {
///     std::thread::spawn(move || drop(reader));
/// }
/// ```
#[derive(Debug)]
pub struct Reader(Handle<ffi::vs_reader>);

impl Reader {
    /// Cheap: it holds a queue only while it has reads in flight or unclaimed.
    pub fn new(host: &Host) -> Result<Self> {
        Handle::open(ffi::vs_reader_close, |reader, error| unsafe {
            ffi::vs_reader_open(host.0.get(), reader, error)
        })
        .map(Self)
    }

    /// Starts reading rows for later calls of [`read`](Self::read). The window is bounded, so it
    /// returns how many from the front are on their way.
    pub fn prefetch(&mut self, file: &VectorFile, rows: &[i64]) -> Result<usize> {
        let (reader, file) = (self.0.get(), file.handle.get());
        let mut started = 0;
        check(|error| unsafe {
            ffi::vs_reader_prefetch_rows(
                reader,
                file,
                rows.as_ptr(),
                rows.len() as u64,
                &mut started,
                error,
            )
        })?;
        Ok(started as usize)
    }

    /// Fills `vectors` with consecutive rows, prefetched or not. Sequential calls are noticed and
    /// read ahead of.
    pub fn read(&mut self, file: &VectorFile, first_row: i64, vectors: &mut [f32]) -> Result<()> {
        let count = vectors.len() / file.dimension;
        if count * file.dimension != vectors.len() {
            return Err(Error::bad_argument(format!(
                "there is room for {} elements; give a multiple of the dimension, {}",
                vectors.len(),
                file.dimension
            )));
        }
        file.data_type
            .read_as_floats(vectors, |stored, error| unsafe {
                ffi::vs_reader_read(
                    self.0.get(),
                    file.handle.get(),
                    first_row,
                    count as u64,
                    stored,
                    error,
                )
            })
    }
}
