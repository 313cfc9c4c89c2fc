import pytest

from tests.support.cluster import pod
from tests.support.recipes import all_containers, large_pod
from tests.support.versions import needs_admission_policies

pytestmark = needs_admission_policies
LABEL = "eventrules.io/image-mirror"
DIGEST = "@sha256:" + "0" * 64
PATHS = {
    "nginx": "docker.io/library/nginx",
    "nginx:1.27": "docker.io/library/nginx:1.27",
    f"nginx:1.27{DIGEST}": f"docker.io/library/nginx:1.27{DIGEST}",
    "my.app:5000": "docker.io/library/my.app:5000",
    "team/app:v1.0": "docker.io/team/app:v1.0",
    "team/docker.io/app": "docker.io/team/docker.io/app",
    "docker.io/nginx": "docker.io/library/nginx",
    "docker.io/library/nginx": "docker.io/library/nginx",
    "index.docker.io/team/app": "docker.io/team/app",
    "registry-1.docker.io/nginx": "docker.io/library/nginx",
    f"quay.io/team/app{DIGEST}": f"quay.io/team/app{DIGEST}",
    "Quay.io/team/app:RC1": "quay.io/team/app:RC1",
    "registry.k8s.io/pause:3.10": "registry.k8s.io/pause:3.10",
    "registry:5000/app:1": "registry_5000/app:1",
    "example.com:5000/app": "example.com_5000/app",
    "example.com/5000/app": "example.com/5000/app",
    "localhost.example.com/app": "localhost.example.com/app",
    "mirror.example.com.au/app": "mirror.example.com.au/app",
}
LEFT_ALONE = [
    "mirror.example.com/team/app",
    "Mirror.example.com/team/app",
    "localhost/app",
    "localhost:5000/app",
    "127.0.0.1:5000/app",
    "[::1]:5000/app",
    "auto",
]


@pytest.fixture
def home(cluster):
    return cluster.new_namespace(labels={LABEL: "true"})


def pod_with(name, namespace, images, **spec):
    """Each image is in a container and in an init container."""
    for field, start in (("containers", "c"), ("initContainers", "i")):
        spec[field] = [{"name": f"{start}{n}", "image": each} for n, each in enumerate(images)]
    return pod(name, namespace, **spec)


def images_of(obj):
    return [each["image"] for each in all_containers(obj)]


def test_each_form_of_name_is_mirrored_once(cluster, home, admit):
    admit("image-mirror")
    wanted = [f"mirror.example.com/{path}" for path in PATHS.values()] + LEFT_ALONE
    made = cluster.create(pod_with("web", home, [*PATHS, *LEFT_ALONE]))
    assert images_of(made) == wanted * 2
    assert "imagePullSecrets" not in made["spec"]
    assert cluster.create(pod("copy", home, **made["spec"]))["spec"] == made["spec"]


def test_what_did_not_opt_in_or_is_never_pulled_keeps_its_image(cluster, namespace, home, admit):
    admit("image-mirror")
    preloaded = [{"name": "main", "image": "app", "imagePullPolicy": "Never"}]
    for each in (
        pod("outside", namespace),
        pod("unwilling", home, {LABEL: "false"}),
        pod("preloaded", home, containers=preloaded),
    ):
        assert images_of(cluster.create(each)) == images_of(each)


def test_chosen_registries_get_their_own_paths_and_the_pull_secret(cluster, home, admit):
    registries = {"docker.io": "hub", "quay.io": "cache/quay", "example.com:5000": ""}
    admit("image-mirror", mirror="harbor.test:8443", registries=registries, pullSecrets="harbor")
    others = ["ghcr.io/a/b", "eu.quay.io/a/b", "harbor.test:8443/hub/library/nginx"]
    images = ["nginx", "quay.io/a/b:1", "example.com:5000/app", *others]
    made = cluster.create(pod_with("web", home, images, imagePullSecrets=[{"name": "own"}]))
    paths = ["hub/library/nginx", "cache/quay/a/b:1", "app"]
    assert images_of(made) == ([f"harbor.test:8443/{each}" for each in paths] + others) * 2
    assert sorted(each["name"] for each in made["spec"]["imagePullSecrets"]) == ["harbor", "own"]
    assert cluster.create(pod("copy", home, **made["spec"]))["spec"] == made["spec"]
    assert "imagePullSecrets" not in cluster.create(pod_with("other", home, others))["spec"]


def test_excepted_registries_are_left_alone(cluster, home, admit):
    admit("image-mirror", **{"mirror": "a.test/cache", "except": ["docker.io", "ghcr.io"]})
    kept = ["nginx", "index.docker.io/a/b", "ghcr.io/a/b", "a.test/team/app"]
    made = cluster.create(pod_with("web", home, [*kept, "quay.io/a/b"]))
    assert images_of(made) == [*kept, "a.test/cache/quay.io/a/b"] * 2


@pytest.mark.parametrize("registries", [{}, {"docker.io": "hub", "quay.io": "quay"}])
def test_a_large_pod_stays_within_the_cost_limit(cluster, home, admit, registries):
    admit("image-mirror", registries=registries, pullSecrets="mirror")
    images = images_of(cluster.create(large_pod("large", home)))
    assert [each.split("/")[0] for each in images] == ["mirror.example.com"] * 55
