from tests.support.cluster import pod
from tests.support.expressions import evaluate


def test_the_server_stores_a_quantity_just_as_it_is_written(cluster, namespace):
    numbers = [0.001, 0.5, 1.5, 1500, 2000, 128e6, 1024000, 1.5 * 2**30, 2**60, 10**18, 2**63 - 1]
    written = [evaluate("to_quantity(n)", n=number) for number in numbers]
    containers = [
        {"name": f"c{at}", "image": "none", "resources": {"requests": {"cpu": text}}}
        for at, text in enumerate(written)
    ]
    made = cluster.create(pod("a", namespace, containers=containers, schedulerName="none"))
    assert [each["resources"]["requests"]["cpu"] for each in made["spec"]["containers"]] == written
