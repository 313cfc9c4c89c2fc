"""The job that the page calls etl.py. It estimates pi. An argument becomes its `appName`."""

import random
import sys

from pyspark import SparkContext

TASKS = 4
DARTS_PER_TASK = 250_000


def count_hits(_task):
    return sum(random.random() ** 2 + random.random() ** 2 <= 1 for _ in range(DARTS_PER_TASK))


if __name__ == "__main__":
    with SparkContext(appName=sys.argv[1] if sys.argv[1:] else None) as spark:
        hits = spark.parallelize(range(TASKS), TASKS).map(count_hits).sum()
        print(f"Pi is roughly {4 * hits / (TASKS * DARTS_PER_TASK)}")
