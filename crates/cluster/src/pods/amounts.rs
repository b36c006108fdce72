//! Amounts of resources, and what a pod requests.

use std::collections::BTreeMap;

use crate::model::{Container, PodSpec, Scalar};

/// In thousandths, by resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Amounts {
    pub cpu: i128,
    pub memory: i128,
    pods: i128,
    /// Few pods ask for any.
    others: Vec<(Box<str>, i128)>,
}

impl Amounts {
    pub fn of<'a>(quantities: impl IntoIterator<Item = (&'a String, &'a Scalar)>) -> Self {
        let mut amounts = Self::default();
        for (name, milli) in
            quantities.into_iter().filter_map(|(name, own)| Some((name, own.milli().filter(|milli| *milli > 0)?)))
        {
            *amounts.entry(name) += milli;
        }
        amounts
    }

    fn entry(&mut self, resource: &str) -> &mut i128 {
        match resource {
            "cpu" => &mut self.cpu,
            "memory" => &mut self.memory,
            "pods" => &mut self.pods,
            _ => {
                let at = self.others.iter().position(|(own, _)| **own == *resource).unwrap_or_else(|| {
                    self.others.reserve_exact(1);
                    self.others.push((resource.into(), 0));
                    self.others.len() - 1
                });
                &mut self.others[at].1
            }
        }
    }

    fn iter(&self) -> impl Iterator<Item = (&str, i128)> {
        let others = self.others.iter().map(|(name, amount)| (&**name, *amount));
        [("cpu", self.cpu), ("memory", self.memory), ("pods", self.pods)].into_iter().chain(others)
    }

    /// CPU, memory and pod slots, which every node has.
    pub fn basics(&self) -> [i128; 3] {
        [self.cpu, self.memory, self.pods]
    }

    pub fn add(&mut self, other: &Self, times: i128) {
        self.cpu += times * other.cpu;
        self.memory += times * other.memory;
        self.pods += times * other.pods;
        other.others.iter().for_each(|(name, amount)| *self.entry(name) += times * amount);
    }

    /// Each resource of which this is more than is `free`, with both amounts.
    pub fn beyond<'a>(&'a self, free: &Self) -> impl Iterator<Item = (&'a str, i128, i128)> {
        let usual = [("cpu", self.cpu, free.cpu), ("memory", self.memory, free.memory), ("pods", self.pods, free.pods)];
        let left = |name: &str| free.others.iter().find(|(own, _)| **own == *name).map_or(0, |(_, amount)| *amount);
        let others = self.others.iter().map(move |(name, wanted)| (&**name, *wanted, left(name)));
        usual.into_iter().chain(others).filter(|(_, wanted, free)| *wanted > (*free).max(0))
    }
}

pub fn is_sidecar(container: &Container) -> bool {
    container.restart_policy == "Always"
}

/// What the scheduler reserves for a pod: the larger of its running containers and its hungriest init step.
pub fn requests(spec: &PodSpec) -> Amounts {
    // A limit without a request is the request too.
    let own = |Container { resources, .. }: &Container| {
        Amounts::of(resources.limits.iter().chain(&resources.requests).collect::<BTreeMap<_, _>>())
    };
    let (mut total, mut steps) = (Amounts::default(), Vec::new());
    for container in &spec.init_containers {
        let mut step = total.clone();
        step.add(&own(container), 1);
        if is_sidecar(container) { total = step } else { steps.push(step) }
    }
    spec.containers.iter().for_each(|container| total.add(&own(container), 1));
    for (name, amount) in steps.iter().flat_map(Amounts::iter) {
        let most = total.entry(name);
        *most = amount.max(*most);
    }
    total.add(&Amounts::of(&spec.overhead), 1);
    Amounts { pods: 1000, ..total }
}
