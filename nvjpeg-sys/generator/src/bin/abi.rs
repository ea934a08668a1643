//! Prints the Rust side of a header that kernels share with the host: `abi HEADER`.

use std::{env, error::Error};

use bindgen::Formatter;
use bindgen::callbacks::{DeriveInfo, ParseCallbacks};

/// `Pod` does not compile for a struct with padding, which the two sides might not agree on.
#[derive(Debug)]
struct PlainData;

impl ParseCallbacks for PlainData {
    fn add_derives(&self, _: &DeriveInfo<'_>) -> Vec<String> {
        ["Clone", "Copy", "bytemuck::Pod", "bytemuck::Zeroable"].map(String::from).into()
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let header = env::args().nth(1).ok_or("usage: abi HEADER")?;
    let bindings = bindgen::builder()
        .header(header)
        .clang_args(["-x", "c++-header"])
        .blocklist_file(".*/types\\.h")
        .parse_callbacks(Box::new(PlainData))
        .generate_comments(false)
        .disable_header_comment()
        .derive_copy(false)
        .derive_debug(false)
        .layout_tests(false)
        .formatter(Formatter::Prettyplease)
        .generate()?;
    // bindgen marks C's names for types that Rust has too.
    let mut text = bindings.to_string().replace("::std::os::raw::c_int", "i32");
    for name in ["u8", "u16", "u32", "u64", "i64"] {
        text = text.replace(&format!("{name}_"), name);
    }
    println!("// Generated from abi.h by .ci/kernels.\n\n#![allow(dead_code)]\n\n{text}");
    Ok(())
}
