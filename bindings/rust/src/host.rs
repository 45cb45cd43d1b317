use crate::call::{c_string, Handle, Plain};
use crate::{ffi, Result};

/// The configuration and the backends. What it opened may outlive it.
#[derive(Debug)]
pub struct Host(pub(crate) Handle<ffi::vs_host>);

// Safety: vecstore.h lets threads share a host.
unsafe impl Send for Host {}
unsafe impl Sync for Host {}

impl Host {
    /// With the default configuration.
    pub fn new() -> Result<Self> {
        Self::with_config("")
    }

    /// With a configuration in TOML, such as `backend.direct = "off"`.
    pub fn with_config(config: &str) -> Result<Self> {
        let config = c_string(config)?;
        let options = ffi::vs_host_options {
            config_text: config.as_ptr(),
            ..Plain::defaults(ffi::vs_host_options_init)
        };
        Handle::open(ffi::vs_host_close, |host, error| unsafe {
            ffi::vs_host_open(&options, host, error)
        })
        .map(Self)
    }
}
