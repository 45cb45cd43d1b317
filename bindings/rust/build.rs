//! Finds libvecstore by pkg-config.

use std::process::{exit, Command};

fn main() {
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    let output = Command::new("pkg-config")
        .args(["--variable=libdir", "vecstore"])
        .output();
    match output {
        Ok(output) if output.status.success() => {
            let directory = String::from_utf8_lossy(&output.stdout).replace("\\ ", " ");
            println!("cargo:rustc-link-search=native={}", directory.trim_end());
            println!("cargo:rustc-link-lib=vecstore");
            return;
        }
        Ok(_) => eprintln!(
            "pkg-config cannot find vecstore.pc. Install libvecstore-dev, or add the directory of \
             that file to PKG_CONFIG_PATH."
        ),
        Err(error) => eprintln!("pkg-config cannot be run: {error}. Install it."),
    }
    exit(1);
}
