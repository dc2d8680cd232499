//! Tries a request again when its server is busy or hangs up, and paces all the requests to that server.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rand::TryRng;

use super::{Cause, RemoteError};

/// Helm's registry client (oras-go's default policy) retries five times, with pauses that double from 250 ms to 3 s.
const MOST_RETRIES: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// A request that queues behind others gives up after about as long as those five retries take.
const PATIENCE: Duration = Duration::from_secs(8);
/// The least time between two retries to one server, however many requests are waiting for it.
const SPACING: Duration = Duration::from_millis(150);
const LONGEST_REQUESTED_PAUSE: Duration = Duration::from_secs(60);

/// How each server of a run has been answering, by its host and port.
#[derive(Default)]
pub(super) struct Backoff(Mutex<HashMap<String, Server>>);

#[derive(Default)]
struct Server {
    answered_at: Option<Instant>,
    /// When the retry that was planned last is due.
    last_retry: Option<Instant>,
    /// Set by `Retry-After`, which also delays new requests.
    closed_until: Option<Instant>,
}

impl Backoff {
    /// Calls `attempt` until it succeeds or fails for good. A request keeps retrying for as long as the server answers
    /// other requests, since a rate limit then lets it through in the end.
    pub(super) fn run<T>(
        &self,
        server: &str,
        mut attempt: impl FnMut() -> Result<T, RemoteError>,
    ) -> Result<T, RemoteError> {
        if let Some(opening) = self.with(server, |server| server.closed_until) {
            sleep_until(opening);
        }
        let (mut stalled_since, mut retries) = (Instant::now(), 0);
        loop {
            let mut error = match attempt() {
                Ok(result) => {
                    self.with(server, |server| server.answered_at = Some(Instant::now()));
                    return Ok(result);
                }
                Err(error) => error,
            };
            let requested_pause = match error.cause {
                Cause::Busy(pause) => pause,
                Cause::HangUp => None,
                _ => return Err(error),
            };
            if let Some(pause) = requested_pause.filter(|pause| *pause > LONGEST_REQUESTED_PAUSE) {
                error.message += &format!(", and asks to wait {} s", pause.as_secs());
                return Err(error);
            }
            let answered_at = self.with(server, |server| server.answered_at);
            if let Some(answered_at) = answered_at.filter(|at| *at > stalled_since) {
                (stalled_since, retries) = (answered_at, 0);
            }
            let is_out_of_time = retries > 0 && requested_pause.is_none() && stalled_since.elapsed() > PATIENCE;
            if retries == MOST_RETRIES || is_out_of_time {
                return Err(error);
            }
            sleep_until(self.with(server, |server| server.plan_retry(retries, requested_pause)));
            retries += 1;
        }
    }

    fn with<T>(&self, server: &str, use_it: impl FnOnce(&mut Server) -> T) -> T {
        use_it(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(server.to_owned()).or_default())
    }
}

impl Server {
    fn plan_retry(&mut self, retries: u32, requested_pause: Option<Duration>) -> Instant {
        let usual_pause = || with_jitter(LONGEST_PAUSE.min(FIRST_PAUSE * 2_u32.pow(retries)));
        let mut due = Instant::now() + requested_pause.unwrap_or_else(usual_pause);
        if requested_pause.is_some() {
            self.closed_until = self.closed_until.max(Some(due));
        }
        if let Some(last_retry) = self.last_retry {
            due = due.max(last_retry + SPACING);
        }
        self.last_retry = Some(due);
        due
    }
}

/// Adds up to a quarter, so that runs which were turned away together do not come back together.
fn with_jitter(pause: Duration) -> Duration {
    let fraction = f64::from(rand::rngs::SysRng.try_next_u32().unwrap_or(0)) / f64::from(u32::MAX);
    pause.mul_f64(1.0 + fraction / 4.0)
}

fn sleep_until(time: Instant) {
    std::thread::sleep(time.saturating_duration_since(Instant::now()));
}
