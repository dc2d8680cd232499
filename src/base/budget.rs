//! One budget for the work and the output of a whole run.
//!
//! Each part of a run, such as one attempt to render a unit, has an [`Account`]. Some work is free for each account, so
//! the budget grows with the run, and a fleet of ordinary units never touches it.
//!
//! Threads fill accounts in any order. The budget is judged as if they had been filled in the order in which they were
//! opened: an account is refused only if it passes a limit together with the accounts before it. Those go on to their
//! end. So thread timing changes neither whether a run is refused, nor where.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use super::diag::{Code, Diagnostic, Result, Span, UnitLabel};
use super::limits;

/// The budget of one run. Clones share it.
#[derive(Clone, Debug, Default)]
pub struct RunBudget(Arc<Mutex<Ledger>>);

/// What one part of a run has used. Clones share it. The default account has a budget to itself, and is for work that
/// is done alone, or that repeats work which an account of the run pays for.
#[derive(Clone, Debug)]
pub struct Account(Arc<Holder>);

#[derive(Debug)]
struct Holder {
    budget: RunBudget,
    /// The place of the account in the order of opening.
    number: usize,
    span: Span,
    unit: Option<UnitLabel>,
    free_work: AtomicUsize,
    work: AtomicUsize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Resource {
    Work,
    Output,
}

#[derive(Debug, Default)]
struct Ledger {
    opened: usize,
    clusters: usize,
    /// By the number of the account. Once a limit is passed, the last entry is the account that passes it.
    entries: BTreeMap<usize, Entry>,
    /// The sum of all entries.
    total: Amounts,
    /// Who has paid for each shared output: the number of the account, and the index among its charges.
    payers: HashMap<usize, (usize, usize)>,
}

#[derive(Debug, Default)]
struct Entry {
    span: Span,
    unit: Option<UnitLabel>,
    /// The charges in their order, which tells which limit the account passed first.
    charges: Vec<Charge>,
    total: Amounts,
    /// The template or rule that does much of the work.
    cause: Option<Span>,
}

#[derive(Debug)]
struct Charge {
    resource: Resource,
    amount: usize,
    is_shared: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Amounts {
    work: usize,
    output: usize,
}

impl Amounts {
    fn of(&mut self, resource: Resource) -> &mut usize {
        match resource {
            Resource::Work => &mut self.work,
            Resource::Output => &mut self.output,
        }
    }

    fn without(self, part: Self) -> Self {
        Self { work: self.work - part.work, output: self.output - part.output }
    }
}

impl RunBudget {
    /// Opens the account of what is written at `span`. Accounts must be opened in an order that threads do not decide.
    pub fn open(&self, span: Span, unit: Option<&UnitLabel>, free_work: usize) -> Account {
        let mut ledger = self.ledger();
        ledger.opened += 1;
        let (budget, number, unit) = (self.clone(), ledger.opened, unit.cloned());
        Account(Arc::new(Holder { budget, number, span, unit, free_work: free_work.into(), work: 0.into() }))
    }

    /// Makes room for the output of `count` more clusters. No account may be in use during this call.
    pub fn add_clusters(&self, count: usize) {
        let mut ledger = self.ledger();
        if !ledger.is_overdrawn() {
            ledger.clusters += count;
        }
    }

    /// Fails if the run has passed a limit, and says where. No account may be in use during this call.
    pub fn check(&self) -> Result<()> {
        let ledger = self.ledger();
        let Some((_, last)) = ledger.entries.last_key_value().filter(|_| ledger.is_overdrawn()) else { return Ok(()) };
        let resource = ledger.first_limit_passed_by(last);
        let mut error = ledger.refusal(resource).with_related(last.span, "");
        error.unit = last.unit.clone();
        // The last account may have been stopped anywhere, so only the accounts before it are compared.
        let earlier = ledger.entries.values().rev().skip(1);
        let amount = |entry: &&Entry| *{ entry.total }.of(resource);
        if let Some(largest) = earlier.max_by_key(amount).filter(|entry| amount(entry) > ledger.limit(resource) / 1000)
        {
            error = error.with_related(largest.span, "this took the largest part before it");
            error = error.with_related(largest.cause.unwrap_or_default(), "this does much of its work");
        }
        Err(error.with_help("look for a runaway loop or for what multiplies, or take fewer units in one run"))
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for Account {
    fn default() -> Self {
        RunBudget::default().open(Span::NONE, None, limits::FREE_WORK_OF_UNIT)
    }
}

impl Account {
    /// Fails if the run is refused at this account or an earlier one. [`RunBudget::check`] then has the error to show.
    pub fn check(&self) -> Result<()> {
        self.0.budget.ledger().admit(self.0.number)
    }

    /// Charges work, of which a unit is about a nanosecond.
    pub fn spend(&self, work: usize) -> Result<()> {
        // One charge past the limit is as good as a larger one, and keeps the sums from overflowing.
        let work = work.min(2 * limits::RUN_WORK);
        let total = self.0.work.fetch_add(work, Ordering::Relaxed) + work;
        match total.saturating_sub(self.free_work()).min(work) {
            0 => Ok(()),
            amount => self.charge(Resource::Work, amount),
        }
    }

    /// Runs `job` with `most` more free work. The job also returns how much free work its result has earned, and the
    /// rest of the advance is charged afterwards. No other thread may use the account meanwhile.
    pub fn advance<T>(&self, most: usize, job: impl FnOnce() -> Result<(T, usize)>) -> Result<T> {
        self.0.free_work.store(self.free_work().max(self.work()) + most, Ordering::Relaxed);
        let result = job();
        let charged = self.spend(most.saturating_sub(result.as_ref().map_or(0, |(_, earned)| *earned)));
        result.and_then(|(value, _)| charged.map(|()| value))
    }

    fn free_work(&self) -> usize {
        self.0.free_work.load(Ordering::Relaxed)
    }

    /// All the work so far, free or not.
    pub fn work(&self) -> usize {
        self.0.work.load(Ordering::Relaxed)
    }

    /// Charges output that the run keeps in memory. Lines are a measure of nodes, which cost more memory than text.
    pub fn keep(&self, bytes: usize, lines: usize) -> Result<()> {
        self.charge(Resource::Output, bytes.max(lines * limits::LINE_BYTES))
    }

    /// Charges output that a cache keeps for all accounts, under an `id` such as its address. The earliest account that
    /// uses the output pays for it, whichever thread has made it.
    pub fn keep_shared(&self, id: usize, amount: usize) -> Result<()> {
        let (mut ledger, number) = (self.0.budget.ledger(), self.0.number);
        ledger.admit(number)?;
        match ledger.payers.get(&id).copied() {
            Some((payer, _)) if payer <= number => return Ok(()),
            Some((payer, index)) => ledger.refund(payer, index),
            None => {}
        }
        let index = ledger.entry(&self.0).charges.len();
        ledger.payers.insert(id, (number, index));
        ledger.add(&self.0, Charge { resource: Resource::Output, amount, is_shared: true })
    }

    /// Says that what is written at `span` has just done much work. If the account has used up its free work, a refusal
    /// of the run points to the first such place.
    pub fn note_cause(&self, span: Span) {
        if self.work() > self.free_work() {
            let mut ledger = self.0.budget.ledger();
            if ledger.admit(self.0.number).is_ok() {
                ledger.entry(&self.0).cause.get_or_insert(span);
            }
        }
    }

    fn charge(&self, resource: Resource, amount: usize) -> Result<()> {
        let mut ledger = self.0.budget.ledger();
        ledger.admit(self.0.number)?;
        ledger.add(&self.0, Charge { resource, amount, is_shared: false })
    }
}

impl Ledger {
    fn limit(&self, resource: Resource) -> usize {
        match resource {
            Resource::Work => limits::RUN_WORK,
            Resource::Output => limits::OUTPUT_BYTES + self.clusters * limits::OUTPUT_BYTES_PER_CLUSTER,
        }
    }

    fn limit_passed_by(&self, mut amounts: Amounts) -> Option<Resource> {
        [Resource::Work, Resource::Output].into_iter().find(|resource| *amounts.of(*resource) > self.limit(*resource))
    }

    fn is_overdrawn(&self) -> bool {
        self.limit_passed_by(self.total).is_some()
    }

    fn first_limit_passed_by(&self, last: &Entry) -> Resource {
        let mut sum = self.total.without(last.total);
        let passed = last.charges.iter().find_map(|charge| {
            *sum.of(charge.resource) += charge.amount;
            self.limit_passed_by(sum)
        });
        passed.unwrap_or(Resource::Work)
    }

    fn admit(&self, number: usize) -> Result<()> {
        match self.limit_passed_by(self.total) {
            Some(resource) if self.entries.last_key_value().is_some_and(|(last, _)| *last <= number) => {
                Err(self.refusal(resource))
            }
            _ => Ok(()),
        }
    }

    fn entry(&mut self, holder: &Holder) -> &mut Entry {
        let new = || Entry { span: holder.span, unit: holder.unit.clone(), ..Entry::default() };
        self.entries.entry(holder.number).or_insert_with(new)
    }

    fn add(&mut self, holder: &Holder, charge: Charge) -> Result<()> {
        *self.total.of(charge.resource) += charge.amount;
        let entry = self.entry(holder);
        *entry.total.of(charge.resource) += charge.amount;
        match entry.charges.last_mut() {
            Some(last) if last.resource == charge.resource && !last.is_shared && !charge.is_shared => {
                last.amount += charge.amount;
            }
            _ => entry.charges.push(charge),
        }
        // The accounts after the first one that passes a limit no longer count.
        while let Some((_, last)) = self.entries.last_key_value()
            && self.limit_passed_by(self.total.without(last.total)).is_some()
        {
            self.total = self.total.without(last.total);
            self.entries.pop_last();
        }
        self.admit(holder.number)
    }

    fn refund(&mut self, payer: usize, index: usize) {
        if let Some(entry) = self.entries.get_mut(&payer) {
            let amount = std::mem::take(&mut entry.charges[index].amount);
            entry.total.output -= amount;
            self.total.output -= amount;
        }
    }

    fn refusal(&self, resource: Resource) -> Diagnostic {
        let limit = self.limit(resource);
        let message = match resource {
            Resource::Work => {
                format!("the work of the run grows past the limit of {} million units", limit / 1_000_000)
            }
            Resource::Output => {
                let (mib, lines) = (limits::in_mib(limit), limit / limits::LINE_BYTES);
                format!("the output of the run grows past the limit of {mib} MiB or {lines} lines")
            }
        };
        Diagnostic::general(message).with_code(Code::RunLimit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const THIRD_OF_WORK: usize = limits::RUN_WORK / 3;
    const THIRD_OF_OUTPUT: usize = limits::OUTPUT_BYTES / 3;

    #[derive(Clone, Copy)]
    enum Step {
        Spend(usize),
        Keep(usize),
        Share(usize),
    }

    /// The name of the account at which the run is refused, and the message. `turns` says whose step comes next.
    fn verdict(steps: &[&[Step]], turns: &[usize]) -> Option<(String, String)> {
        let budget = RunBudget::default();
        let label =
            |at: usize| UnitLabel { cluster: "".into(), kind: "", namespace: "".into(), name: at.to_string().into() };
        let accounts: Vec<_> = (0..steps.len()).map(|at| budget.open(Span::NONE, Some(&label(at)), 0)).collect();
        let mut left: Vec<_> = steps.iter().map(|steps| steps.iter()).collect();
        for &at in turns {
            let outcome = match left[at].next() {
                Some(Step::Spend(work)) => accounts[at].spend(*work),
                Some(Step::Keep(bytes)) => accounts[at].keep(*bytes, 0),
                Some(Step::Share(bytes)) => accounts[at].keep_shared(1, *bytes),
                None => Ok(()),
            };
            if outcome.is_err() {
                left[at] = [].iter();
            }
        }
        budget.check().err().map(|error| (error.unit.clone().unwrap().to_string(), error.message.clone()))
    }

    /// The verdict on three accounts of two steps each, which must be the same for every order of the steps.
    fn verdict_in_every_order(steps: [&[Step]; 3]) -> Option<(String, String)> {
        let in_turn = verdict(&steps, &[0, 0, 1, 1, 2, 2]);
        for number in 0..3_usize.pow(6) {
            let turns: Vec<_> = (0..6).map(|place| number / 3_usize.pow(place) % 3).collect();
            if (0..3).all(|at| turns.iter().filter(|turn| **turn == at).count() == 2) {
                assert_eq!(verdict(&steps, &turns), in_turn, "{turns:?}");
            }
        }
        in_turn
    }

    #[test]
    fn the_refusal_is_the_same_in_every_order() {
        let work = [Step::Spend(THIRD_OF_WORK); 2];
        let (unit, message) = verdict_in_every_order([&work, &work, &work]).unwrap();
        assert_eq!((unit.as_str(), message.contains("the work")), ("1", true));

        let both = [Step::Keep(2 * THIRD_OF_OUTPUT), Step::Spend(2 * THIRD_OF_WORK)];
        let (unit, message) = verdict_in_every_order([&both, &both, &work]).unwrap();
        assert_eq!((unit.as_str(), message.contains("the output")), ("1", true));
    }

    #[test]
    fn shared_output_is_paid_once_by_the_earliest_account() {
        let shares = [Step::Share(2 * THIRD_OF_OUTPUT), Step::Keep(1)];
        assert_eq!(verdict_in_every_order([&shares, &shares, &shares]), None);
        let keeps_too = [Step::Keep(2 * THIRD_OF_OUTPUT), shares[0]];
        assert_eq!(verdict_in_every_order([&shares, &keeps_too, &shares]).unwrap().0, "1");
    }

    #[test]
    fn only_what_an_advance_has_earned_stays_free() {
        for (earned, jobs) in [(THIRD_OF_WORK, 100), (0, 3)] {
            let account = RunBudget::default().open(Span::NONE, None, 0);
            let job = || account.advance(2 * THIRD_OF_WORK, || account.spend(THIRD_OF_WORK).map(|()| ((), earned)));
            assert_eq!((0..100).take_while(|_| job().is_ok()).count(), jobs);
        }
    }

    #[test]
    fn the_budget_grows_with_the_accounts_and_the_clusters() {
        let budget = RunBudget::default();
        budget.add_clusters(1000);
        for _ in 0..1000 {
            let account = budget.open(Span::NONE, None, THIRD_OF_WORK);
            account.spend(THIRD_OF_WORK).unwrap();
            account.keep(limits::OUTPUT_BYTES_PER_CLUSTER, 0).unwrap();
        }
        assert!(budget.check().is_ok());
        assert!(budget.open(Span::NONE, None, 0).keep(limits::OUTPUT_BYTES + 1, 0).is_err());
    }
}
