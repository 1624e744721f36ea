//! Confines a connector for a test, as the `checkrein` binary does for itself.

fn main() -> std::io::Result<()> {
    checkrein_store::enter_sandbox_if_asked()
}
