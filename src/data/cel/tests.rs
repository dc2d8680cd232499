use super::*;
use crate::data::yaml::Node;
use crate::data::yaml::testing::node;

const TRUE_RULES: &str = include_str!("../../../tests/data/apiserver/true-rules.txt");

fn is_unknown(text: &str) -> bool {
    text == "?"
}

fn version(spec: &str) -> Node {
    node(&format!("{{name: v1, served: true, schema: {{openAPIV3Schema: {{properties: {{spec: {spec}}}}}}}}}"))
}

fn verdicts(rule: &str) -> Vec<Verdict> {
    let version = version(&format!("{{x-kubernetes-validations: [rule: {}]}}", serde_json::Value::from(rule)));
    let object = node("spec: {n: 2, list: [1, 2], secret: '?', a-b: c, namespace: d}");
    Validator::default()
        .check(&version, &object, is_unknown, &Default::default())
        .into_iter()
        .map(|own| own.verdict)
        .collect()
}

#[test]
fn evaluates_the_libraries() {
    // Kubernetes 1.34 accepts none of these rules in a new CRD: two are too new, and it cannot bound the third's cost.
    let others = [
        "[2, 1, 2].distinct().sort() == [1, 2] && [[1], [2]].flatten().reverse() == [2, 1] && lists.range(3).slice(1, 3) == [1, 2]",
        "['bb', 'a'].sortBy(word, size(word)) == ['a', 'bb']",
        "['a', 'b'].join('-') == 'a-b'",
    ];
    for rule in TRUE_RULES.lines().chain(others) {
        assert_eq!(verdicts(rule), [], "{rule}");
        assert_eq!(verdicts(&format!("!({rule})")), [Verdict::Broken(None)], "{rule}");
    }
}

#[test]
fn tells_a_failure_from_what_it_cannot_know() {
    assert_eq!(verdicts("self.absent == 1"), [Verdict::Failed("no such key: absent".into())]);
    assert_eq!(verdicts("self.absent == 1 || self.a__dash__b + self.__namespace__ == 'cd'"), []);
    assert_eq!(verdicts("self.absent == 1 || self.secret == 'a'"), []);
    assert_eq!(verdicts("self.secret == 'a' && self.n == 1"), [Verdict::Broken(None)]);
    assert_eq!(verdicts("shout(self.n)"), [Verdict::NotChecked("the function `shout(int)`".into())]);
    assert_eq!(verdicts("self == oldSelf && false"), []);
}

#[test]
fn a_runaway_stops_at_the_cost_limit() {
    let doubled = (0..40).fold("['ab']".to_owned(), |list, _| format!("{list}.map(s, s + s)")) + ".size() == 1";
    for rule in ["lists.range(9000).all(a, lists.range(9000).all(b, true))", "lists.range(9000000000) == []", &doubled]
    {
        assert_eq!(verdicts(rule), [Verdict::Failed("it exceeds the server's cost limit".into())], "{rule}");
    }
}

#[test]
fn transitions_follow_list_keys_and_defaults() {
    let fixed = "x-kubernetes-validations: [rule: self == oldSelf]";
    let version = version(&format!(
        "{{properties: {{mode: {{default: a, {fixed}}}, tags: {{x-kubernetes-list-type: set, {fixed}}}, \
         disks: {{x-kubernetes-list-map-keys: [name], items: {{properties: {{size: {{{fixed}}}}}}}}}}}}}"
    ));
    let span = version.span;
    let crd = Node::record([("spec", Node::record([("versions", Node::list([version], span))], span))], span);
    let object = |spec: &str| node(&format!("{{apiVersion: a.b/v1, spec: {spec}}}"));
    let old = object("{tags: [a, b], disks: [{name: x, size: 1}, {name: z, size: 2}]}");
    let broken = |spec| broken_transitions(&crd, &old, &object(spec), is_unknown);
    assert!(broken("{mode: a, tags: [b, a], disks: [{name: z, size: 2}, {name: new, size: 3}]}").is_empty());
    assert_eq!(broken("{mode: b, disks: [{name: z, size: 1}]}"), ["spec.mode", "spec.disks[0].size"]);
}

#[test]
fn a_rule_that_is_spliced_from_two_gets_one_verdict_at_most() {
    let rules: Vec<_> = TRUE_RULES.lines().collect();
    let mut random = fastrand::Rng::with_seed(17);
    let mut piece = || {
        let words: Vec<_> = rules[random.usize(..rules.len())].split_inclusive(['(', ')', ' ', '.']).collect();
        let cut = random.usize(..words.len());
        (words[..cut].concat(), words[cut..].concat())
    };
    let outcomes: Vec<_> = (0..3000).map(|_| verdicts(&(piece().0 + &piece().1))).collect();
    assert!(outcomes.iter().all(|own| own.len() <= 1));
    assert!(outcomes.iter().filter(|own| !matches!(own[..], [Verdict::NotChecked(_)])).count() > 300);
}
