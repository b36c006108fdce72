//! Required node affinity, of a pod or of a volume.

use crate::api_structs;
use crate::model::node::Node;
use crate::model::selector::Requirement;

api_structs! {
    pub struct NodeTerms {
        pub node_selector_terms: Vec<NodeTerm>,
    }

    pub struct NodeTerm {
        pub match_expressions: Vec<Requirement>,
        pub match_fields: Vec<Requirement>,
    }
}

impl NodeTerms {
    /// How the node fails each term, unless it meets one: they are alternatives.
    pub fn unmet(&self, node: &Node) -> Option<String> {
        let failures = self.node_selector_terms.iter().map(|term| {
            if *term == NodeTerm::default() {
                return Some("an empty term".to_owned());
            }
            let by_label = term.match_expressions.iter().find(|part| !part.matches(&node.metadata.labels));
            let by_name = term.match_fields.iter().find(|part| !part.accepts(Some(node.name())));
            by_label.or(by_name).map(|part| format!("`{part}`"))
        });
        failures.collect::<Option<Vec<String>>>().map(|all| all.join(" or "))
    }

    /// The labels, each with one value, that every node that meets it has.
    pub fn demands(&self) -> impl Iterator<Item = (&str, &str)> {
        let only = self.node_selector_terms.iter().filter(|_| self.node_selector_terms.len() == 1);
        let single = only
            .flat_map(|term| &term.match_expressions)
            .filter(|part| part.operator == "In" && part.values.len() == 1);
        single.map(|part| (&*part.key, &*part.values[0]))
    }
}
