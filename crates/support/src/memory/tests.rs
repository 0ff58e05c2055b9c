use std::pin::{Pin, pin};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Waker};

use super::*;

const MIB: usize = 1 << 20;

/// Jobs can reserve 100 MiB of it.
fn pool() -> MemoryPool {
    MemoryPool::new(PROGRAM_BYTES + CALLS_BYTES + 120 * MIB)
}

fn poll(waiting: Pin<&mut impl Future<Output = Reservation>>) -> Option<Reservation> {
    match waiting.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(reservation) => Some(reservation),
        Poll::Pending => None,
    }
}

fn at_once(account: &Account, purpose: Use, mib: usize) -> Option<Reservation> {
    poll(pin!(account.reserve(purpose, mib * MIB)))
}

#[test]
fn the_oldest_account_goes_first_once_there_is_room() {
    let pool = pool();
    let [holder, older, younger] = [(); 3].map(|()| pool.account());
    let held = at_once(&holder, Use::Lanes, 80).unwrap();
    let mut large = pin!(older.reserve(Use::Lanes, 90 * MIB));
    assert!(poll(large.as_mut()).is_none());
    assert!(at_once(&younger, Use::Lanes, 5).is_none(), "it would starve the large one");
    assert!(younger.try_reserve(Use::Lanes, MIB).is_none());

    drop(held);
    let large = poll(large).unwrap();
    assert!(at_once(&younger, Use::Lanes, 5).is_some());
    drop(large);
    assert_eq!((pool.reserved_bytes(Use::Lanes), pool.waiting()), (0, 0));
}

#[test]
fn a_small_call_never_waits_for_jobs() {
    let pool = pool();
    let _all = at_once(&pool.account(), Use::Lanes, 100).unwrap();
    assert!(at_once(&pool.account(), Use::Calls, 24).is_some());
    assert!(at_once(&pool.account(), Use::Calls, 25).is_none());
}

#[test]
fn calls_leave_room_for_jobs() {
    let pool = pool();
    let _slow = at_once(&pool.account(), Use::Calls, 40).unwrap();
    let [call, job] = [(); 2].map(|()| pool.account());
    let mut second = pin!(call.reserve(Use::Calls, 40 * MIB));
    assert!(poll(second.as_mut()).is_none());
    assert!(at_once(&job, Use::Lanes, 80).is_some());
}

#[test]
fn holders_that_all_wait_do_not_deadlock() {
    let pool = pool();
    let [first, second] = [(); 2].map(|()| pool.account());
    let _held = [&first, &second].map(|it| at_once(it, Use::Lanes, 45).unwrap());
    let mut of_first = pin!(first.reserve(Use::Lanes, 30 * MIB));
    assert!(poll(of_first.as_mut()).is_none(), "the other may yet give its own back");
    let mut of_second = pin!(second.reserve(Use::Lanes, 30 * MIB));
    assert!(poll(of_second.as_mut()).is_none());
    let granted = poll(of_first);
    assert!(granted.is_some() && poll(of_second).is_none());
}

#[test]
fn spillable_memory_stops_at_its_ceiling_over_all_jobs() {
    let pool = pool();
    let [mut first, mut second] = [(); 2].map(|()| pool.account().spillable(10 * MIB));
    assert!(first.try_grow(6 * MIB) && !second.try_grow(6 * MIB));
    drop(first);
    assert!(second.try_reach(10 * MIB));
}

#[test]
fn a_cancelled_job_leaves_the_line() {
    let (pool, watch) = (pool(), Watch::default());
    let _all = at_once(&pool.account(), Use::Lanes, 100).unwrap();
    watch.cancel();
    assert!(pool.account().nothing(Use::Lanes).grow(MIB, &watch).is_err());
    assert_eq!(pool.waiting(), 0);
}

#[test]
fn many_threads_stay_within_the_capacity() {
    let (pool, in_use) = (pool(), AtomicUsize::new(0));
    let work = |thread: usize| {
        for round in 0..200 {
            let bytes = (1 + (thread * 31 + round * 17) % 60) * MIB;
            let mut reservation = pool.account().nothing(Use::Lanes);
            reservation.grow(bytes, &Watch::default()).unwrap();
            assert!(in_use.fetch_add(bytes, SeqCst) + bytes <= 100 * MIB);
            std::thread::yield_now();
            in_use.fetch_sub(bytes, SeqCst);
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|thread| drop(scope.spawn(move || work(thread)))));
    assert_eq!(pool.reserved_bytes(Use::Lanes), 0);
}
