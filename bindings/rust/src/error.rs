use std::fmt;

use crate::call::copy_string;
use crate::ffi;

/// The result of whatever can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// The kind of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// The call changed nothing.
    BadArgument,
    /// The configuration is at fault.
    BadConfig,
    /// No such file, collection or id.
    NotFound,
    /// The file is not what it was taken for.
    BadFormat,
    /// Stored data is damaged or cut short.
    Corrupt,
    /// See [`Error::os_errno`].
    IoError,
    /// No permitted backend can serve.
    Unavailable,
    /// Memory ran out.
    NoMemory,
    /// The collection has a writer already.
    Locked,
    /// The work was stopped.
    Cancelled,
    /// Written by a later release.
    TooNew,
    /// Also any status that is newer than this crate.
    Internal,
}

/// A failure. It displays as the file, the cause and the fix.
#[derive(Clone, Debug)]
pub struct Error {
    status: Status,
    message: String,
    os_errno: Option<i32>,
    position: Option<usize>,
}

impl Error {
    /// The kind of failure.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The error of the system call, if one failed.
    pub fn os_errno(&self) -> Option<i32> {
        self.os_errno
    }

    /// Which of the call's rows or ids is at fault.
    pub fn position(&self) -> Option<usize> {
        self.position
    }

    pub(crate) fn bad_argument(message: impl Into<String>) -> Self {
        Self {
            status: Status::BadArgument,
            message: message.into(),
            os_errno: None,
            position: None,
        }
    }

    pub(crate) fn bad_row(position: usize, fault: impl fmt::Display) -> Self {
        Self {
            position: Some(position),
            ..Self::bad_argument(format!("row {position} {fault}"))
        }
    }

    pub(crate) fn unknown(what: &str, value: impl fmt::Display) -> Self {
        Self {
            status: Status::TooNew,
            ..Self::bad_argument(format!("the {what} {value} is unknown; upgrade the crate"))
        }
    }

    pub(crate) fn from_library(error: &ffi::vs_error) -> Self {
        Self {
            status: match error.status {
                ffi::VS_BAD_ARGUMENT => Status::BadArgument,
                ffi::VS_BAD_CONFIG => Status::BadConfig,
                ffi::VS_NOT_FOUND => Status::NotFound,
                ffi::VS_BAD_FORMAT => Status::BadFormat,
                ffi::VS_CORRUPT => Status::Corrupt,
                ffi::VS_IO_ERROR => Status::IoError,
                ffi::VS_UNAVAILABLE => Status::Unavailable,
                ffi::VS_NO_MEMORY => Status::NoMemory,
                ffi::VS_LOCKED => Status::Locked,
                ffi::VS_CANCELLED => Status::Cancelled,
                ffi::VS_TOO_NEW => Status::TooNew,
                _ => Status::Internal,
            },
            message: unsafe { copy_string(error.message.as_ptr()) },
            os_errno: Some(error.os_errno).filter(|&errno| errno != 0),
            position: usize::try_from(error.position).ok(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
