//! The allocator, and how soon it gives memory back.
//!
//! The pool counts what is in use. But the allocator also keeps what has been freed, and the kernel
//! rounds up to huge pages. Both make jobs faster, so they stop only as the process nears its bound.

use std::ffi::c_long;
use std::time::Duration;

use libmimalloc_sys::{mi_collect, mi_option_set_default, mi_option_t};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Options that the bindings do not name.
const PURGE_DELAY: mi_option_t = 15;
const LEAST_PURGE: mi_option_t = 44;

/// In the default second, the freed pages of a large Parquet row group pile up. Much below this,
/// jobs slow down on page faults.
const PURGE_DELAY_MS: c_long = 200;
/// By default, only whole huge pages are given back.
const LEAST_PURGE_KIB: c_long = 64;

/// Each thread keeps some freed pages of its own, which no other can give back.
const LEAST_MARGIN_BYTES: usize = 96 << 20;
/// About as fast as one thread can touch new pages.
const GROWTH_BYTES_A_MILLISECOND: usize = 2 << 20;
const LEAST_PAUSE: Duration = Duration::from_millis(4);

/// Must be called before any thread is started.
pub fn give_back_memory_sooner() {
    #[expect(unsafe_code, reason = "mimalloc has no safe way to set an option")]
    // SAFETY: options are not synchronized, but there is no other thread yet.
    unsafe {
        mi_option_set_default(PURGE_DELAY, PURGE_DELAY_MS);
        mi_option_set_default(LEAST_PURGE, LEAST_PURGE_KIB);
    }
}

/// Starts a thread that watches the resident size. It looks the more often, the less room is left.
pub fn keep_below(bound: usize, threads: usize) -> std::io::Result<()> {
    let tight = bound.saturating_sub((bound / 4).max(LEAST_MARGIN_BYTES));
    // A huge page that has been touched stays whole, so those must stop sooner.
    let ample = tight.saturating_sub((bound / 8).max(LEAST_MARGIN_BYTES / 3 * 2));
    let watch = move || {
        while let Some(resident) = memory_stats::memory_stats().map(|it| it.physical_mem) {
            allow_huge_pages(resident < ample);
            if resident >= tight {
                give_back_now();
            }
            let room = bound.saturating_sub(resident) / 2;
            let milliseconds = room / (threads * GROWTH_BYTES_A_MILLISECOND);
            std::thread::sleep(Duration::from_millis(milliseconds as u64).max(LEAST_PAUSE));
        }
    };
    std::thread::Builder::new().name("allocator".into()).spawn(watch).map(drop)
}

fn give_back_now() {
    #[expect(unsafe_code, reason = "mimalloc has no safe way to collect")]
    // SAFETY: any thread may call it at any time.
    unsafe {
        mi_collect(true)
    }
}

#[cfg(target_os = "linux")]
fn allow_huge_pages(is_allowed: bool) {
    #[expect(unsafe_code, reason = "the standard library has no prctl")]
    // SAFETY: it takes only numbers, and sets one flag of this process.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, c_long::from(!is_allowed), 0_i64, 0_i64, 0_i64);
    }
}

#[cfg(not(target_os = "linux"))]
fn allow_huge_pages(_: bool) {}

#[cfg(test)]
mod tests {
    use super::*;

    /// An upgrade of mimalloc may number its options anew.
    #[test]
    #[expect(unsafe_code, reason = "mimalloc has no safe way to read an option")]
    fn the_options_are_known_by_their_defaults() {
        // SAFETY: no test sets an option.
        let default = |option| unsafe { libmimalloc_sys::mi_option_get(option) };
        // The least purge stands between two options whose defaults tell them from all others.
        let known = [PURGE_DELAY, LEAST_PURGE - 1, LEAST_PURGE, LEAST_PURGE + 1];
        assert_eq!(known.map(default), [1000, 1, 0, 2 << 20]);
    }
}
