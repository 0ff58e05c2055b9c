fn main() {
    // `sqlx::migrate!` embeds the folder, but cannot tell Cargo of a new file in it.
    println!("cargo::rerun-if-changed=migrations");
}
