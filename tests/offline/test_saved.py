from hypothesis import given
from hypothesis import strategies as st

from eventrules.kube.catalog import builtin_catalog
from eventrules.language.selectors import FieldSelector, LabelSelector
from eventrules.offline.saved import SavedObjects
from eventrules.planning.queries import GetObject, ListObjects
from tests.support.cluster import pod
from tests.support.plans import as_saved

PODS = builtin_catalog().resolve("pods")
WORD = st.sampled_from("abc")


@given(
    st.lists(st.tuples(WORD, st.dictionaries(WORD, WORD), WORD), max_size=12),
    st.sampled_from(["", "a", "z"]),
    st.sampled_from(["", "a=b", "a in (a,c),b", "!a", "a!=b,c=c"]),
    st.sampled_from(["", "spec.nodeName=a", "spec.nodeName!=a", "status.phase="]),
)
def test_the_indexes_find_what_a_scan_finds(rows, namespace, labels, fields):
    pods = [pod(f"p{99 - n}", ns, tags, nodeName=node) for n, (ns, tags, node) in enumerate(rows)]
    scanned = [
        each
        for each in pods
        if namespace in ("", each["metadata"]["namespace"])
        and LabelSelector.parse(labels).matches(each["metadata"]["labels"])
        and FieldSelector.parse(fields).matches(each)
    ]
    scanned.sort(key=lambda each: (each["metadata"]["namespace"], each["metadata"]["name"]))
    assert SavedObjects(pods, []).facts.ask(ListObjects(PODS, namespace, labels, fields)) == list(
        map(as_saved, scanned)
    )


def test_a_lookup_for_each_object_reads_only_its_matches(monkeypatch):
    saved = SavedObjects([pod(f"p{n}", "a", {"id": str(n), "all": "x"}) for n in range(300)], [])
    tried = []
    monkeypatch.setattr(LabelSelector, "matches", lambda _, labels: not tried.append(labels))
    for n in range(300):
        saved.facts.ask(ListObjects(PODS, "a", f"all=x,id={n}"))
    assert len(tried) == 300


def test_the_last_of_one_name_counts_but_generated_names_are_all_kept():
    generated = {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "g-"}}
    newer = pod("p", "default", {"v": "2"})
    saved = SavedObjects([pod("p", None), generated, generated, newer], [])
    assert saved.facts.ask(GetObject(PODS, "default", "p")) == as_saved(newer)
    assert len(saved.of(PODS)) == 3
