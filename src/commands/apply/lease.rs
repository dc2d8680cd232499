//! Lets one `apply` of a release run at a time.
//!
//! A run takes the release's Lease in the release's namespace and in each namespace where it has Jobs, wherever it has
//! the rights. So two runs exclude each other even if one of them has rights in only one namespace. All runs take their
//! Leases in the same order, so they cannot deadlock.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value as Json, json};

use super::Mode;
use super::kubectl::Reply;
use super::object::{Object, own_name, text};
use super::presence::{self, Presence};
use super::session::{DEFAULT_TIMEOUT, Session, Wait};
use super::task::Task;
use crate::base::diag::{Diagnostic, Result};
use crate::render::Project;

/// How long a Lease outlives a run that was killed.
const DURATION: Duration = Duration::from_secs(15);
const RENEWAL_INTERVAL: Duration = Duration::from_secs(4);
/// A write needs a Lease that was renewed at most this long ago. That leaves time for the write to arrive before the
/// Lease expires.
const FRESH: Duration = Duration::from_secs(8);
/// How long to wait for a kubectl process that a killed run may have left behind.
const AFTER_DEATH: Duration = Duration::from_secs(1);

/// The Lease of one release in one namespace.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Claim {
    pub namespace: String,
    pub release: String,
}

/// The Leases that a run should take.
pub struct Claims {
    pub all: BTreeSet<Claim>,
    /// The releases that have Jobs, and so cannot do without a Lease.
    with_jobs: BTreeSet<String>,
}

impl Claims {
    pub fn of(project: &Project, tasks: &[Task]) -> Self {
        let mut claims = Self { all: BTreeSet::new(), with_jobs: BTreeSet::new() };
        if let Some(file) = &project.units_file {
            claims.all.insert(Claim { namespace: file.release.namespace.clone(), release: file.owner_of("").release });
        }
        for task in tasks.iter().filter(|task| task.is_selected()) {
            let claim =
                |namespace: &str| Claim { namespace: namespace.to_owned(), release: task.owner.release.clone() };
            claims.all.insert(claim(&task.unit.key.namespace));
            for wanted in task.objects.iter().filter(|wanted| wanted.object.is_workload()) {
                claims.all.insert(claim(&wanted.object.identity.namespace));
                claims.with_jobs.insert(task.owner.release.clone());
            }
        }
        claims
    }
}

impl Claim {
    fn lease(&self, spec: Json) -> Object {
        let metadata = json!({"name": own_name("unitize", &self.release, &self.release), "namespace": self.namespace});
        Object::new(
            json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec}),
        )
    }

    /// Who holds the Lease and since when, if it can be read. This only informs, so our own clock is good enough.
    pub fn holder(&self, session: &Session) -> Option<String> {
        let lease = session.as_user().get([&self.lease(Json::Null)]).ok()?.pop()?;
        let age = Timestamp::now().duration_since(lease.text("/spec/renewTime").parse().ok()?);
        (age.unsigned_abs() <= DURATION * 2).then(|| holder_of(&lease))
    }
}

/// How an attempt to take one Lease ended.
enum Attempt {
    Taken,
    NoNamespace,
    Denied(Reply),
}

/// Whether each release with Jobs has a Lease.
#[derive(PartialEq, Eq)]
pub enum Cover {
    Whole,
    /// None of the namespaces that could hold the Lease exists yet.
    NeedsNamespaces,
}

/// The Leases that a run holds.
#[derive(Default)]
pub struct Leases(Mutex<BTreeMap<Claim, Held>>);

#[derive(Clone)]
struct Held {
    lease: Object,
    /// This uses the wall clock, which goes on while a laptop sleeps.
    renewed: SystemTime,
}

impl Leases {
    fn held(&self) -> MutexGuard<'_, BTreeMap<Claim, Held>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Renews the Leases that `work` takes, and gives them back when it ends.
    pub fn keep_during<T>(&self, session: &Session, work: impl FnOnce(&Taker) -> T) -> T {
        let presence = Presence::announce();
        let token = presence.token().map(String::from);
        let token = token.unwrap_or_else(|| format!("{}-{}", std::process::id(), Timestamp::now().as_nanosecond()));
        let user = ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
        let holder = format!("{}/{token}", user.as_deref().unwrap_or("unitize"));
        let taker = Taker { session, holder, dead: RefCell::default() };
        let result = std::thread::scope(|scope| {
            let (_stop_on_drop, stopped) = mpsc::channel::<()>();
            // Without this thread, or after a failure in it, the next write renews the Leases or stops the run.
            let renew = move || {
                while stopped.recv_timeout(RENEWAL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    self.renew(session, Duration::ZERO).ok();
                }
            };
            std::thread::Builder::new().spawn_scoped(scope, renew).ok();
            work(&taker)
        });
        // A failure is ignored, since a Lease that cannot be given back expires.
        let held: Vec<_> = self.held().clone().into_iter().collect();
        for (claim, Held { lease, .. }) in held.into_iter().rev() {
            session.as_user().delete(&lease).ok();
            self.held().remove(&claim);
        }
        result
    }

    /// Makes sure that the run still holds its Leases. Fails if another run may have taken over.
    pub fn make_sure(&self, session: &Session) -> Result<()> {
        self.renew(session, FRESH)
    }

    fn renew(&self, session: &Session, older_than: Duration) -> Result<()> {
        let all = self.held().clone();
        for (claim, held) in all {
            let renewed = SystemTime::now();
            if renewed.duration_since(held.renewed).is_ok_and(|age| age < older_than) {
                continue;
            }
            let reply = patch(session, &held.lease, "/spec/holderIdentity", "/spec/renewTime", now());
            if !reply.is_success {
                let error = session.error("renew the Lease of the release, so another run may have taken over", &reply);
                return Err(error.with_help("the same command goes on from here"));
            }
            self.held().insert(claim, Held { renewed, ..held });
        }
        Ok(())
    }
}

/// Takes Leases for one run.
pub struct Taker<'a> {
    session: &'a Session<'a>,
    /// `USER/TOKEN`
    holder: String,
    /// The tokens of runs on this machine that have died. Each may have left several Leases.
    dead: RefCell<BTreeSet<String>>,
}

impl Taker<'_> {
    /// Takes the Leases, waiting for any run that holds them. A dry run only finds out whether it could take them.
    pub fn take(&self, claims: &Claims) -> Result<Cover> {
        let mut attempts = BTreeMap::<&str, Vec<Attempt>>::new();
        for claim in &claims.all {
            let is_held = self.session.leases.held().contains_key(claim);
            attempts.entry(&claim.release).or_default().push(if is_held {
                Attempt::Taken
            } else {
                self.take_one(claim)?
            });
        }
        let mut cover = Cover::Whole;
        for attempts in claims.with_jobs.iter().filter_map(|release| attempts.get(release.as_str())) {
            if attempts.iter().any(|attempt| matches!(attempt, Attempt::Taken)) {
                continue;
            }
            if let Some(Attempt::Denied(reply)) = attempts.iter().find(|attempt| matches!(attempt, Attempt::Denied(_)))
            {
                let help =
                    "it keeps two runs apart; allow get, create, patch and delete on `leases` where the Jobs run";
                return Err(self.session.error("take the Lease of the release", reply).with_help(help));
            }
            cover = Cover::NeedsNamespaces;
        }
        Ok(cover)
    }

    fn take_one(&self, claim: &Claim) -> Result<Attempt> {
        let session = self.session;
        let wait = Wait::new(session.options.timeout.unwrap_or(DEFAULT_TIMEOUT).max(DURATION + RENEWAL_INTERVAL));
        let mut last_holder = String::new();
        loop {
            let renewed = SystemTime::now();
            let spec = json!({
                "holderIdentity": self.holder,
                "leaseDurationSeconds": DURATION.as_secs(),
                "acquireTime": now(),
                "renewTime": now(),
            });
            let lease = claim.lease(spec);
            let mut reply = create(session, &lease, session.options.mode);
            if reply.mentions("(Forbidden)") {
                return Ok(Attempt::Denied(reply));
            } else if reply.mentions("(NotFound)") {
                return Ok(Attempt::NoNamespace);
            } else if session.options.mode == Mode::DryRun && (reply.is_success || reply.mentions("(AlreadyExists)")) {
                return Ok(Attempt::Taken);
            } else if reply.mentions("(AlreadyExists)") {
                let Some(theirs) = session.as_user().get([&lease])?.pop() else { continue };
                let holder = holder_of(&theirs);
                if self.is_abandoned(&theirs)? {
                    reply = patch(session, &theirs, "/metadata/resourceVersion", "/spec", lease.json["spec"].clone());
                }
                if !reply.is_success && !reply.mentions("(Forbidden)") {
                    if wait.is_over() {
                        let seconds = wait.limit.as_secs();
                        let message = format!("another apply of the release still runs after {seconds}s: {holder}");
                        return Err(
                            Diagnostic::general(message).with_help("nothing was changed; try again when it has ended")
                        );
                    }
                    if holder != last_holder {
                        session.reporter.note(&format!("waiting for another apply of the release: {holder}"));
                        last_holder = holder;
                    }
                    wait.pause();
                    continue;
                }
            }
            for lease in session.objects_in(&reply, "take the Lease of the release")? {
                session.leases.held().insert(claim.clone(), Held { lease, renewed });
            }
            return Ok(Attempt::Taken);
        }
    }

    /// Whether the Lease's holder has died or let it expire. Both times come from the server, so the clocks of the two
    /// runs need not agree.
    fn is_abandoned(&self, lease: &Object) -> Result<bool> {
        let token = lease.text("/spec/holderIdentity").rsplit('/').next().unwrap_or_default();
        if presence::has_died(token) {
            self.dead.borrow_mut().insert(token.to_owned());
            std::thread::sleep(AFTER_DEATH);
        }
        if self.dead.borrow().contains(token) {
            return Ok(true);
        }
        let mut probe = lease.clone();
        probe.json["metadata"] =
            json!({"generateName": "unitize-clock-", "namespace": lease.identity.namespace.as_str()});
        let probes =
            self.session.objects_in(&create(self.session, &probe, Mode::DryRun), "read the cluster's clock")?;
        let server_time = probes.first().and_then(|probe| probe.created().parse::<Timestamp>().ok());
        let writes = lease.items("/metadata/managedFields").iter().map(|entry| text(entry, "/time"));
        let last_write = writes.max().unwrap_or(lease.text("/spec/renewTime")).parse::<Timestamp>().ok();
        let duration =
            SignedDuration::from_secs(lease.json["spec"]["leaseDurationSeconds"].as_i64().unwrap_or_default());
        Ok(server_time.zip(last_write).is_some_and(|(now, then)| now.duration_since(then) > duration))
    }
}

fn holder_of(lease: &Object) -> String {
    format!("{}, since {}", lease.text("/spec/holderIdentity"), lease.text("/spec/acquireTime"))
}

/// A time in a Lease must have exactly six decimals.
fn now() -> Json {
    Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S.000000Z").to_string().into()
}

fn create(session: &Session, lease: &Object, mode: Mode) -> Reply {
    let dry_run = if mode == Mode::DryRun { "--dry-run=server" } else { "--dry-run=none" };
    session
        .kubectl
        .call(&["create", "--filename=-", "--output=json", "--validate=false", dry_run], &lease.json.to_string())
}

/// Sets the field at `path`, but only if the field at `unchanged` still has its value from `lease`.
fn patch(session: &Session, lease: &Object, unchanged: &str, path: &str, value: Json) -> Reply {
    let operations = json!([
        {"op": "test", "path": unchanged, "value": lease.text(unchanged)},
        {"op": "add", "path": path, "value": value},
    ]);
    let (namespace, patch) = (format!("--namespace={}", lease.identity.namespace), format!("--patch={operations}"));
    let name = &lease.identity.name;
    session.kubectl.call_at_once(
        &["patch", "leases.coordination.k8s.io", name, &namespace, "--type=json", &patch, "--output=json"],
        "",
    )
}
