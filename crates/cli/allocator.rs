//! The allocator, and how soon it gives memory back.

use std::ffi::c_long;

use libmimalloc_sys::{mi_option_set_default, mi_option_t};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay`, which the bindings do not name.
const PURGE_DELAY: mi_option_t = 15;

/// In the default second, the freed pages of a large Parquet row group pile up past `--memory`.
/// Much below this, jobs slow down on page faults.
const PURGE_DELAY_MS: c_long = 200;

/// Must be called before any thread is started.
pub fn give_back_memory_sooner() {
    #[expect(unsafe_code, reason = "mimalloc has no safe way to set an option")]
    // SAFETY: options are not synchronized, but there is no other thread yet.
    unsafe {
        mi_option_set_default(PURGE_DELAY, PURGE_DELAY_MS)
    }
}

#[cfg(test)]
mod tests {
    /// An upgrade of mimalloc may number its options anew.
    #[test]
    #[expect(unsafe_code, reason = "mimalloc has no safe way to read an option")]
    fn the_option_is_the_one_whose_default_is_a_second() {
        // SAFETY: no test sets an option.
        assert_eq!(unsafe { libmimalloc_sys::mi_option_get(super::PURGE_DELAY) }, 1000);
    }
}
