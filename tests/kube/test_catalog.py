import pytest

from eventrules.kube.catalog import Catalog, UnknownResource, builtin_catalog, offline_catalog
from eventrules.kube.objects import Resource

SPARK = "sparkoperator.k8s.io"
CATALOG = Catalog(
    [
        Resource("metrics.k8s.io", "v1beta1", "PodMetrics", "pods", True),
        Resource("first.example", "v1", "Thing", "things", True, short_names=("gadget", "po")),
        *builtin_catalog().resources,
        Resource(SPARK, "v1", "SparkApplication", "sparkapplications", True),
        Resource(SPARK, "v1beta2", "SparkApplication", "sparkapplications", True),
        Resource("second.example", "v1", "Gadget", "gadgets", True),
        Resource("second.example", "v1", "Thing", "things", True),
    ]
)


def custom(kind, api_version="zoo.example/v1", **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a", **metadata}}


def crd(**spec):
    names = {"kind": "Mouse", "plural": "critters", "shortNames": ["mo"]}
    spec = {"group": "zoo.example", "names": names, "versions": [{"name": "v1"}], **spec}
    return {**custom("CustomResourceDefinition", "apiextensions.k8s.io/v1"), "spec": spec}


@pytest.mark.parametrize(
    ("name", "path"),
    [
        *((name, "/api/v1/pods") for name in ("pods", "pod", "Pod", "po", "PODS", "pods.v1.")),
        ("events", "/api/v1/events"),
        ("events.events.k8s.io", "/apis/events.k8s.io/v1/events"),
        ("pods.metrics.k8s.io", "/apis/metrics.k8s.io/v1beta1/pods"),
        ("Deployment.Apps", "/apis/apps/v1/deployments"),
        ("hpa", "/apis/autoscaling/v2/horizontalpodautoscalers"),
        ("storageclasses.storage", "/apis/storage.k8s.io/v1/storageclasses"),
        ("sparkapplication", f"/apis/{SPARK}/v1/sparkapplications"),
        (f"sparkapplications.v1beta2.{SPARK}", f"/apis/{SPARK}/v1beta2/sparkapplications"),
        ("things", "/apis/first.example/v1/things"),
        ("gadget", "/apis/second.example/v1/gadgets"),
    ],
)
def test_a_name_resolves_as_in_kubectl(name, path):
    assert CATALOG.resolve(name).path() == path


@pytest.mark.parametrize(
    ("name", "suggestion"),
    [
        ("deploymnets", "deployments.apps"),
        ("deployments.extensions", "deployments.apps"),
        ("deployments.v9.apps", "deployments.apps"),
        ("apps/v1/Deployment", "deployments.apps"),
        ("thigns.second.example", "things.second.example"),
        ("pods\n", "pods"),
        ("xyzzy", ""),
        ("", ""),
    ],
)
def test_an_unknown_name_gets_one_line_and_any_near_miss(name, suggestion):
    with pytest.raises(UnknownResource) as caught:
        CATALOG.resolve(name)
    hint = f"; did you mean {suggestion}?" if suggestion else ""
    assert str(caught.value) == f"unknown resource {name!r}{hint}"


def test_a_kind_is_found_in_its_own_version():
    assert CATALOG.by_kind("autoscaling/v1", "HorizontalPodAutoscaler").version == "v1"


@pytest.mark.parametrize(("version", "kind"), [("v1", "Deployment"), ("apps/v1", "deployment")])
def test_a_wrong_kind_or_version_gets_the_right_one_suggested(version, kind):
    with pytest.raises(UnknownResource, match=r"did you mean Deployment in apps/v1\?"):
        CATALOG.by_kind(version, kind)


def test_builtin_resources_know_their_scope_verbs_and_subresources():
    pods, nodes = map(builtin_catalog().resolve, ["pods", "nodes"])
    assert (pods.namespaced, nodes.namespaced) == (True, False)
    assert {"eviction", "status"} <= pods.subresources
    assert "watch" in pods.verbs - builtin_catalog().resolve("bindings").verbs


def test_a_definition_beats_a_guess_wherever_it_stands():
    versions = [{"name": name} for name in ("v1alpha1", "other", "v2beta1", "v10beta1")]
    versions += [{"name": "v1", "subresources": {"status": {}}}, {"name": "v2", "served": False}]
    objects = [custom("Mouse", namespace="a"), crd(scope="Cluster", versions=versions)]
    catalog = offline_catalog(iter(objects))
    mouse = catalog.resolve("mo")
    assert (mouse.plural, mouse.namespaced, mouse.subresources) == ("critters", False, {"status"})
    ranked = [each.version for each in catalog.resources if each.kind == "Mouse"]
    assert ranked == ["v1", "v10beta1", "v2beta1", "v1alpha1", "other"]


@pytest.mark.parametrize(
    ("kind", "names", "plural"),
    [
        ("Policy", [], "policies"),
        ("Gateway", [], "gateways"),
        ("Class", [], "classes"),
        ("Mouse", ["pods", "Mice.zoo.example"], "mice"),
        ("Octopus", ["octopi.v1.zoo.example"], "octopi"),
        ("SearchIndex", ["searchindices"], "searchindices"),
        ("Mouse", ["mice.other.example"], "mouses"),
        ("Mouse", ["mouse"], "mouses"),
        ("Mouse", ["mousetraps.zoo.example", "moose.zoo.example"], "mouses"),
    ],
)
def test_a_plural_is_guessed_unless_a_rule_plainly_gives_it(kind, names, plural):
    catalog = offline_catalog([custom(kind)], names)
    assert catalog.by_kind("zoo.example/v1", kind).plural == plural
    assert catalog.resolve(f"{plural}.zoo.example").kind == kind


def test_a_guessed_kind_is_namespaced_if_any_such_object_has_a_namespace():
    catalog = offline_catalog([custom("A"), custom("A", namespace="x"), custom("A"), custom("B")])
    assert (catalog.resolve("a").namespaced, catalog.resolve("b").namespaced) == (True, False)


def test_another_version_of_a_known_kind_keeps_its_names_and_scope():
    catalog = offline_catalog([custom("CronJob", "batch/v1beta1")])
    old = catalog.by_kind("batch/v1beta1", "CronJob")
    assert (old.plural, old.namespaced, catalog.resolve("cj").version) == ("cronjobs", True, "v1")


def test_malformed_objects_add_nothing():
    objects = [{}, {"kind": 1, "apiVersion": []}, crd(names=None), crd(versions=[1, {"name": 2}])]
    assert offline_catalog(objects).resources == builtin_catalog().resources
