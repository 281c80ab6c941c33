//! The return addresses of this process's other threads, taken as a sampling profiler takes them:
//! a thread is sent a signal, and its handler walks the stack.

#[cfg(not(target_os = "linux"))]
pub use elsewhere::*;
#[cfg(target_os = "linux")]
pub use linux::*;

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::{BTreeSet, HashMap};
    use std::sync::LazyLock;
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicI32, AtomicUsize};
    use std::time::{Duration, Instant};

    use libc::c_int;

    pub type Thread = libc::pid_t;

    /// A program ignores this one unless it says otherwise.
    const SIGNAL: c_int = libc::SIGURG;
    const MAX_FRAMES: usize = 256;
    const POLL: Duration = Duration::from_micros(20);
    /// A thread that has not answered by then blocks the signal, and is left alone for a while.
    const PATIENCE: Duration = Duration::from_millis(200);
    const REST: Duration = Duration::from_secs(20);
    /// What a thread spends on going back to sleep after the handler, at most.
    const RETURN_NS: usize = 50_000;

    /// The thread that is asked, `WALKING` while it answers, and 0 when it has.
    static ASKED: AtomicI32 = AtomicI32::new(0);
    const WALKING: Thread = -1;
    static FRAMES: [AtomicUsize; MAX_FRAMES] = [const { AtomicUsize::new(0) }; MAX_FRAMES];
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    static ANSWERED_AT_NS: AtomicUsize = AtomicUsize::new(0);

    pub fn current() -> Thread {
        // SAFETY: it has no argument and cannot fail.
        unsafe { libc::gettid() }
    }

    /// The thread's processor time, which stands still while it sleeps. 0 if it has ended.
    fn processor_ns(thread: Thread) -> usize {
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: it writes only to `time`. The clock is Linux's MAKE_THREAD_CPUCLOCK.
        unsafe { libc::clock_gettime(!thread << 3 | 6, &mut time) };
        (time.tv_sec as usize)
            .wrapping_mul(1_000_000_000)
            .wrapping_add(time.tv_nsec as usize)
    }

    extern "C" fn answer(_: c_int) {
        if ASKED
            .compare_exchange(current(), WALKING, SeqCst, SeqCst)
            .is_err()
        {
            return;
        }
        let mut count = 0;
        // SAFETY: one thread at a time gets here, and the walk neither allocates nor takes our locks.
        unsafe {
            backtrace::trace_unsynchronized(|frame| {
                FRAMES[count].store(frame.ip() as usize, SeqCst);
                count += 1;
                count < MAX_FRAMES
            });
        }
        COUNT.store(count, SeqCst);
        ANSWERED_AT_NS.store(processor_ns(current()), SeqCst);
        ASKED.store(0, SeqCst);
    }

    /// False if the program has its own use for the signal.
    static HAS_HANDLER: LazyLock<bool> = LazyLock::new(|| {
        // SAFETY: all zeros is a valid `sigaction`, and `answer` is safe to run as a handler.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(SIGNAL, std::ptr::null(), &mut action);
            let is_free = [libc::SIG_DFL, libc::SIG_IGN].contains(&action.sa_sigaction);
            (action.sa_sigaction, action.sa_flags) =
                (answer as *const () as usize, libc::SA_RESTART);
            is_free && libc::sigaction(SIGNAL, &action, std::ptr::null_mut()) == 0
        }
    });

    #[derive(Default)]
    struct Sample {
        addresses: Vec<usize>,
        /// The sample holds for as long as the thread's processor time is this.
        asleep_at_ns: Option<usize>,
        deaf_until: Option<Instant>,
    }

    /// The process has one, under a lock.
    #[derive(Default)]
    pub struct Sampler(HashMap<Thread, Sample>);

    impl Sampler {
        pub fn threads(&mut self) -> BTreeSet<Thread> {
            let tasks = std::fs::read_dir("/proc/self/task")
                .into_iter()
                .flatten()
                .flatten();
            let alive = BTreeSet::from_iter(
                tasks.filter_map(|task| task.file_name().to_str()?.parse().ok()),
            );
            self.0.retain(|thread, _| alive.contains(thread));
            alive
        }

        /// Innermost first, and none if the thread does not answer.
        pub fn addresses(&mut self, thread: Thread) -> &[usize] {
            let sample = self.0.entry(thread).or_default();
            let is_deaf = sample.deaf_until.is_some_and(|end| Instant::now() < end);
            if *HAS_HANDLER && !is_deaf && sample.asleep_at_ns != Some(processor_ns(thread)) {
                *sample = ask(thread);
            }
            &sample.addresses
        }
    }

    fn ask(thread: Thread) -> Sample {
        ASKED.store(thread, SeqCst);
        // SAFETY: it only sends a signal, within this process.
        unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, SIGNAL) };
        let start = Instant::now();
        while ASKED.load(SeqCst) != 0 {
            let gives_up = start.elapsed() > PATIENCE || processor_ns(thread) == 0;
            if gives_up && ASKED.compare_exchange(thread, 0, SeqCst, SeqCst).is_ok() {
                let deaf_until = Some(Instant::now() + REST);
                return Sample {
                    deaf_until,
                    ..Sample::default()
                };
            }
            std::thread::sleep(POLL);
        }
        let now = processor_ns(thread);
        Sample {
            addresses: FRAMES[..COUNT.load(SeqCst)]
                .iter()
                .map(|frame| frame.load(SeqCst))
                .collect(),
            asleep_at_ns: (now.wrapping_sub(ANSWERED_AT_NS.load(SeqCst)) < RETURN_NS)
                .then_some(now),
            deaf_until: None,
        }
    }
}

/// Only a bootstrap's own stack is read.
#[cfg(not(target_os = "linux"))]
mod elsewhere {
    pub type Thread = usize;

    pub fn current() -> Thread {
        // SAFETY: it has no argument and cannot fail.
        unsafe { libc::pthread_self() as Thread }
    }

    #[derive(Default)]
    pub struct Sampler;

    impl Sampler {
        pub fn threads(&mut self) -> std::collections::BTreeSet<Thread> {
            Default::default()
        }

        pub fn addresses(&mut self, _: Thread) -> &[usize] {
            &[]
        }
    }
}
