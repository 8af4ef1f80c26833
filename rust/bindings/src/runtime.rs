//! Runs a job without the GIL, on our own threads, and maps its errors.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use plainfit_core::engine::Engine;
use plainfit_core::{Error, Result, simd};
use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A job over fewer cells than this ends sooner than a thread wakes.
const INLINE_CELLS: usize = 100_000;
const POLL: Duration = Duration::from_millis(50);

/// The size of a job whose time does not follow from the size of its input.
pub const UNBOUNDED: usize = usize::MAX;

#[derive(FromPyObject)]
pub struct Runtime {
    threads: usize,
    /// Called with the steps done and planned, from the calling thread.
    progress: Option<Py<PyAny>>,
}

pyo3::create_exception!(
    plainfit,
    LimitError,
    PyValueError,
    "A job would pass one of the stated limits."
);

pub fn to_python(error: Error) -> PyErr {
    match error {
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Invalid(message) => PyValueError::new_err(message),
        Error::OverBudget(message) => LimitError::new_err(message),
        Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
    }
}

/// A panic would escape `except Exception`, so it becomes an ordinary error.
pub fn guarded<T>(work: impl FnOnce() -> Result<T>) -> PyResult<T> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        PyRuntimeError::new_err(format!(
            "plainfit failed inside: {}",
            message.unwrap_or("no message")
        ))
    })?;
    outcome.map_err(to_python)
}

/// The pool of this process with that many threads. The lock is only taken with the GIL held,
/// so no thread holds it during a fork.
fn pool(_py: Python, threads: usize) -> PyResult<Arc<ThreadPool>> {
    static POOLS: Mutex<Vec<(u32, Arc<ThreadPool>)>> = Mutex::new(Vec::new());
    let (mut pools, process) =
        (POOLS.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    // A parent's pools have no threads here, and are never used or dropped.
    if let Some((_, pool)) = pools
        .iter()
        .find(|(owner, pool)| *owner == process && pool.current_num_threads() == threads)
    {
        return Ok(pool.clone());
    }
    let builder = ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(16 << 20)
        .thread_name(|index| format!("plainfit-{index}"));
    let pool =
        Arc::new(builder.build().map_err(|error| PyRuntimeError::new_err(error.to_string()))?);
    pools.push((process, pool.clone()));
    Ok(pool)
}

impl Runtime {
    /// Runs `work` over about `cells` values. Signals reach only the calling thread, so that one
    /// waits, polls for them and reports progress.
    pub fn run<T: Send>(
        &self,
        py: Python,
        cells: usize,
        work: impl FnOnce(&Engine) -> Result<T> + Send,
    ) -> PyResult<T> {
        if cells < INLINE_CELLS {
            return py.detach(|| guarded(|| work(&Engine::new(1))));
        }
        let (pool, engine) = (pool(py, self.threads.max(1))?, &Engine::new(self.threads));
        py.detach(|| {
            pool.in_place_scope(|scope| {
                let (sender, receiver) = channel();
                scope.spawn(move |_| drop(sender.send(guarded(|| work(engine)))));
                loop {
                    match receiver.recv_timeout(POLL) {
                        Ok(outcome) => return outcome,
                        Err(RecvTimeoutError::Timeout) => {
                            Python::attach(|py| self.poll(py, engine))
                                .inspect_err(|_| engine.cancel())?
                        }
                        Err(lost) => return Err(PyRuntimeError::new_err(lost.to_string())),
                    }
                }
            })
        })
    }

    fn poll(&self, py: Python, engine: &Engine) -> PyResult<()> {
        py.check_signals()?;
        self.progress
            .as_ref()
            .map_or(Ok(()), |report| report.call1(py, engine.progress()).map(drop))
    }
}

/// A Python function that a job calls back for counts. Its exception ends the job.
pub struct Callback<'a> {
    function: &'a Py<PyAny>,
    failure: Mutex<Option<PyErr>>,
}

impl<'a> Callback<'a> {
    /// Runs `work` on the calling thread, where the function can be interrupted.
    pub fn drive<T: Send>(
        py: Python,
        function: &'a Py<PyAny>,
        work: impl FnOnce(&Engine, &Self) -> Result<T> + Send,
    ) -> PyResult<T> {
        let callback = Self { function, failure: Mutex::new(None) };
        let outcome = py.detach(|| guarded(|| work(&Engine::new(1), &callback)));
        callback.failure.into_inner().unwrap_or_else(PoisonError::into_inner).map_or(outcome, Err)
    }

    pub fn call<T>(&self, call: impl FnOnce(&Bound<PyAny>) -> PyResult<T>) -> Result<T> {
        Python::attach(|py| call(self.function.bind(py))).map_err(|error| {
            *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = Some(error);
            Error::Interrupted
        })
    }
}

/// The vector levels that this processor runs, best first.
#[pyfunction]
pub fn vector_levels() -> Vec<&'static str> {
    simd::level_names()
}

#[pyfunction]
pub fn vector_level() -> &'static str {
    simd::level_name()
}

#[pyfunction]
pub fn force_vector_level(name: &str) -> PyResult<()> {
    simd::force_level(name).map_err(to_python)
}
