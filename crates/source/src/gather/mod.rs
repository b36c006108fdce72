//! Meets an evaluation's needs, and evaluates again, until nothing more is asked. Every command runs this loop.

mod access;
mod lists;
mod logs;
mod look_ahead;
mod memory;
mod monitor;
mod probing;
mod settings;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use lists::{Changes, List};
use memory::MemoryGuard;
use planwatch_engine::{Answers, Mode};

pub use monitor::{Monitor, Update};
use planwatch_engine::{Answer, Key, Kind, Need, Objects, Scope, text};
use probing::Probing;
use serde_json::Value;

use crate::api::pages::PageSize;
use crate::api::{Cluster, Error};
use crate::probes::{DryRuns, Prober, Probes};

/// One answer can raise the next question, but not for long.
const MOST_ROUNDS: usize = 8;
/// The rounds that may be drafts: one finds that the pods are needed, and the next what those pods need.
const DRAFTS: usize = 2;
const AT_ONCE: usize = 8;
/// An answer holds for at least this many times as long as it took to get.
const REST: u32 = 10;
/// When to try again to list the pods that did not fit in memory.
const RETRY_OVER_LIMIT: Duration = Duration::from_mins(10);

/// How long a list holds while a node is being upgraded. A workload can be evicted twice within the usual time.
const HURRIED: Duration = Duration::from_secs(4);

const NO_PROBES: &str = "add --probe to ask";

/// What a caller allows the gatherer to do.
#[derive(Clone, Copy, PartialEq)]
enum Policy {
    /// Fetch anything, once, and fail with the request.
    Once,
    /// Keep each answer fresh for as long as it is asked for, and keep the old answer if a request fails.
    Watching,
}

enum Response {
    Decline(&'static str),
    /// Fetch this, and again once the answer is this old.
    Fetch(Need, Duration),
}

impl Policy {
    fn response(self, need: &Need) -> Response {
        match (self, need) {
            (_, Need::Probe(_)) => Response::Decline(NO_PROBES),
            (Self::Once, Need::Occupancy) => Response::Fetch(Need::List(Kind::Pod, Scope::Cluster), Duration::MAX),
            (Self::Once, _) => Response::Fetch(need.clone(), Duration::MAX),
            (Self::Watching, Need::Occupancy) => Response::Decline("a node's pods are read only once a Job needs them"),
            (Self::Watching, Need::List(_, Scope::Node(_))) => Response::Fetch(need.clone(), Duration::from_secs(5)),
            (Self::Watching, Need::List(..)) => Response::Fetch(need.clone(), Duration::from_secs(15)),
            (Self::Watching, Need::Access(_) | Need::Log(_) | Need::Settings { .. }) => {
                Response::Fetch(need.clone(), Duration::from_secs(30))
            }
        }
    }
}

struct Fetched {
    at: Instant,
    /// For how long the answer holds.
    lifetime: Duration,
    /// It is not repeated sooner than this, whatever the hurry.
    rest: Duration,
}

impl Fetched {
    fn is_due(&self, is_hurried: bool) -> bool {
        let lifetime = if is_hurried { self.lifetime.min(HURRIED) } else { self.lifetime };
        self.at.elapsed() >= lifetime.max(self.rest)
    }
}

pub struct Gatherer {
    /// Without one, only probes are answered.
    cluster: Option<Cluster>,
    policy: Policy,
    probing: Option<Probing>,
    /// An evaluation on another thread shares them.
    pub gathered: Arc<Answers>,
    /// In bytes. No list may take the process past it.
    memory_limit: Option<usize>,
    fetched: BTreeMap<Need, Fetched>,
    tails: logs::Tails,
    /// `gathered` is not what the last evaluation saw.
    changed: bool,
    /// The lists are to be read again at once.
    are_lists_due: bool,
    /// A node is being upgraded.
    is_hurried: bool,
    pub(crate) page_size: PageSize,
    /// Whether an evaluation may cut its work short when it asks for a list. It is then sure to be called again.
    pub(crate) drafts: bool,
}

impl Gatherer {
    pub fn once(cluster: &Cluster) -> Self {
        Self::new(Some(cluster), Policy::Once)
    }

    pub fn offline() -> Self {
        Self::new(None, Policy::Once)
    }

    /// Has it answer probes too. `plans` are those of the files, as they were written, for their dry runs.
    pub fn probe(&mut self, probes: Probes, plans: BTreeMap<Key, Value>) {
        let never = DryRuns::Never("a dry run needs a cluster");
        let dry_runs = self.cluster.clone().map_or(never, |cluster| DryRuns::In(Box::new(cluster), plans));
        self.start_probing(Probing::new(Prober::new(probes, dry_runs), None));
    }

    fn start_probing(&mut self, probing: Probing) {
        (self.probing, self.changed) = (Some(probing), true);
    }

    pub fn is_probing(&self) -> bool {
        self.probing.is_some()
    }

    fn new(cluster: Option<&Cluster>, policy: Policy) -> Self {
        Self {
            cluster: cluster.cloned(),
            probing: None,
            policy,
            gathered: Arc::default(),
            memory_limit: None,
            fetched: BTreeMap::new(),
            tails: logs::Tails::default(),
            changed: true,
            are_lists_due: false,
            is_hurried: false,
            page_size: if policy == Policy::Once { PageSize::Large } else { PageSize::Small },
            drafts: cluster.is_some() && policy == Policy::Once,
        }
    }

    /// Calls `evaluate` with what is gathered, and whether that has changed, until it gives no new need. Nothing is
    /// awaited after the last call.
    pub async fn settle(
        &mut self,
        mut evaluate: impl FnMut(&Answers, Mode, bool) -> BTreeSet<Need>,
    ) -> Result<(), Error> {
        self.settle_async(async |answers, mode, changed| evaluate(&answers, mode, changed)).await
    }

    /// The same for an evaluation that may leave this thread.
    async fn settle_async(
        &mut self,
        mut evaluate: impl AsyncFnMut(Arc<Answers>, Mode, bool) -> BTreeSet<Need>,
    ) -> Result<(), Error> {
        let are_lists_due = std::mem::take(&mut self.are_lists_due);
        let due = self.fetched.iter().filter(|(need, fetched)| match need {
            Need::List(..) => are_lists_due || fetched.is_due(self.is_hurried),
            _ => fetched.is_due(false),
        });
        self.fetch(due.map(|(need, fetched)| (need.clone(), fetched.lifetime)).collect()).await?;
        for round in 1..=MOST_ROUNDS {
            let mode = Mode { probing: self.is_probing(), drafts: self.drafts && round <= DRAFTS };
            let needs = evaluate(Arc::clone(&self.gathered), mode, std::mem::take(&mut self.changed)).await;
            if round == MOST_ROUNDS || !self.meet(needs.iter().cloned()).await? {
                self.release(&needs);
                break;
            }
        }

        Ok(())
    }

    /// Fetches those of the needs that are new, and says whether any was.
    pub async fn meet(&mut self, needs: impl IntoIterator<Item = Need>) -> Result<bool, Error> {
        let (mut new, mut probes, mut answered) = (BTreeMap::new(), BTreeSet::new(), false);
        for need in needs {
            match (self.policy.response(&need), need) {
                (_, Need::Probe(probe)) if self.probing.is_some() => _ = probes.insert(probe),
                _ if self.cluster.is_none() => {}
                // A ConfigMap in the files outranks the cluster's.
                (_, need @ Need::Settings { .. }) if self.gathered.by_need.contains_key(&need) => {}
                (_, Need::Log(source)) if self.policy == Policy::Watching => {
                    let answer = self.cluster.as_ref().and_then(|cluster| self.tails.answer(cluster, &source));
                    answered |= answer.is_some_and(|answer| self.answer(Need::Log(source), answer));
                }
                (Response::Decline(why), need) => answered |= self.answer(need, Answer::Unavailable(why.into())),
                (Response::Fetch(need, lifetime), _) => _ = new.insert(need, lifetime),
            }
        }
        if let Some(probing) = &mut self.probing {
            for (probe, answer) in probing.answers(probes).await {
                answered |= self.answer(Need::Probe(probe), answer);
            }
        }
        let wanted: BTreeSet<Need> = new.keys().cloned().collect();
        new.retain(|need, _| !self.fetched.contains_key(need) && !self.is_within_another(need, &wanted));
        let any = answered || !new.is_empty();
        self.fetch(new).await?;
        Ok(any)
    }

    /// Whether the list of the whole cluster covers this need. A newer list of one node would show that pods left it, but
    /// not where they went.
    fn is_within_another(&self, need: &Need, wanted: &BTreeSet<Need>) -> bool {
        let Need::List(kind, Scope::Node(_)) = need else { return false };
        let whole = Need::List(*kind, Scope::Cluster);
        wanted.contains(&whole) && self.gathered.by_need.get(&whole).is_none_or(|answer| *answer == Answer::Listed)
    }

    async fn fetch(&mut self, needs: BTreeMap<Need, Duration>) -> Result<(), Error> {
        let Some(cluster) = self.cluster.clone().filter(|_| !needs.is_empty()) else { return Ok(()) };
        let (size, held, is_probing) = (self.page_size, &self.gathered.listed, self.is_probing());
        let memory = MemoryGuard::new(self.memory_limit, held.other_pods.pods());
        let fetches = needs.into_iter().map(async |(need, lifetime)| {
            (fetch(&cluster, &need, size, held, is_probing, &memory).await, need, lifetime)
        });
        let (mut answers, mut listed, started) = (Vec::new(), Vec::new(), Instant::now());
        for (outcome, need, lifetime) in stream::iter(fetches).buffer_unordered(AT_ONCE).collect::<Vec<_>>().await {
            // A slow list is repeated less often, so that it takes only a small share of the API server's time.
            let rest = match outcome {
                Err(Error::OverMemoryLimit { .. }) if need == Need::List(Kind::Pod, Scope::Cluster) => RETRY_OVER_LIMIT,
                _ => started.elapsed() * REST,
            };
            self.fetched.insert(need.clone(), Fetched { at: Instant::now(), lifetime, rest });
            match outcome {
                Ok((answer, objects)) => {
                    answers.push((need.clone(), answer));
                    listed.push((need, objects));
                }
                // What an earlier list brought is dropped too.
                Err(error @ Error::OverMemoryLimit { .. }) => {
                    let answer = Answer::Unavailable(error.to_string());
                    if self.gathered.by_need.get(&need) != Some(&answer) {
                        tracing::warn!("{error}");
                    }
                    answers.push((need.clone(), answer));
                    listed.push((need, List::default()));
                }
                Err(error) if self.policy == Policy::Once => return Err(error),
                // The old answer stays: a temporary failure must not change a verdict.
                Err(error) => tracing::warn!("cannot read {need}: {}", text::plain(&error.to_string())),
            }
        }
        let changes = Changes::between(held, listed);
        self.changed |= changes.apply(&mut Arc::make_mut(&mut self.gathered).listed);
        for (need, answer) in answers {
            self.answer(need, answer);
        }
        Ok(())
    }

    fn answer(&mut self, need: Need, answer: Answer) -> bool {
        let is_new = self.gathered.by_need.get(&need) != Some(&answer);
        Arc::make_mut(&mut self.gathered).by_need.insert(need, answer);
        self.changed |= is_new;
        is_new
    }

    /// Lets go of what is no longer asked for.
    fn release(&mut self, needs: &BTreeSet<Need>) {
        if self.policy == Policy::Watching {
            let gone: Vec<Need> =
                self.fetched.extract_if(.., |need, _| !needs.contains(need)).map(|(need, _)| need).collect();
            self.tails.release(needs);
            let gathered = Arc::make_mut(&mut self.gathered);
            gathered.by_need.retain(|need, _| needs.contains(need));
            self.changed |= lists::release(gathered, &gone);
        }
    }
}

async fn fetch<'held>(
    cluster: &Cluster,
    need: &Need,
    size: PageSize,
    held: &'held Objects,
    is_probing: bool,
    memory: &MemoryGuard,
) -> Result<(Answer, List<'held>), Error> {
    match need {
        Need::Probe(_) => Ok((Answer::Unavailable(NO_PROBES.into()), List::default())),
        Need::List(kind, scope) => lists::fetch(cluster, *kind, scope, size, held, is_probing, memory).await,
        Need::Occupancy => lists::fetch(cluster, Kind::Pod, &Scope::Cluster, size, held, is_probing, memory).await,
        Need::Log(source) => Ok((logs::fetch(cluster, source).await, List::default())),
        Need::Settings { namespace, name } => Ok((settings::fetch(cluster, namespace, name).await?, List::default())),
        Need::Access(question) => Ok((access::fetch(cluster, question).await?, List::default())),
    }
}
