//! A progress bar on standard error, if that is a terminal.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use diffgate_support::Watch;
use indicatif::{HumanCount, ProgressBar, ProgressStyle};

const STEPS: u64 = 1000;
const TICK: Duration = Duration::from_millis(100);

pub fn shown_during<T>(watch: &Watch, work: impl FnOnce() -> T) -> T {
    let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed:>3} {wide_msg}");
    let bar = ProgressBar::new(STEPS).with_style(style.expect("the template is valid"));
    if bar.is_hidden() {
        return work();
    }
    std::thread::scope(|scope| {
        // Dropped when the work ends, however it ends.
        let (_working, done) = channel::<()>();
        scope.spawn(move || {
            while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                let [a, b] = watch.rows().map(HumanCount);
                bar.set_message(format!("{:?}: {a} rows in A, {b} in B", watch.phase()));
                bar.set_position((watch.fraction() * STEPS as f64) as u64);
            }
            bar.finish_and_clear();
        });
        work()
    })
}
