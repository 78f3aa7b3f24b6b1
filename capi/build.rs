//! Gives the shared library its soname.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // The number is the interface's, which only grows. It does not follow the releases.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libanyroc.so.0");
        // The library's threads outlive a `dlclose`.
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
}
