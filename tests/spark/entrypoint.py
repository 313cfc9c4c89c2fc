"""The command that the entry point of Spark's image would run for a pod."""

import shlex

# These pods have no network of their own, no DNS and no ServiceAccount token.
_DRIVER_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.port": 0,
    "spark.driver.blockManager.port": 0,
    # It then uses the master URL and KUBECONFIG, rather than kubernetes.default.svc.
    "spark.kubernetes.submitInDriver": "false",
}
_EXECUTOR_FLAGS = {
    "--driver-url": "SPARK_DRIVER_URL",
    "--executor-id": "SPARK_EXECUTOR_ID",
    "--cores": "SPARK_EXECUTOR_CORES",
    "--app-id": "SPARK_APPLICATION_ID",
    "--hostname": "SPARK_EXECUTOR_POD_IP",
    "--resourceProfileId": "SPARK_RESOURCE_PROFILE_ID",
    "--podName": "SPARK_EXECUTOR_POD_NAME",
}
_JAVA_OPTION = "SPARK_JAVA_OPT_"


def command_for(spark, arguments, environment):
    role, *rest = arguments
    if role == "executor":
        return _executor(spark, environment)
    if role == "driver-py":  # Spark 2.4 passes the script in variables.
        script_arguments = shlex.split(environment.get("PYSPARK_APP_ARGS", ""))
        rest += [environment["PYSPARK_PRIMARY"], *script_arguments]
    return spark.submit_command(_DRIVER_SETTINGS, "--deploy-mode", "client", *rest)


def _executor(spark, environment):
    options = [value for name, value in environment.items() if name.startswith(_JAVA_OPTION)]
    options += [f"-Xmx{environment['SPARK_EXECUTOR_MEMORY']}", "-cp", f"{spark.home}/jars/*"]
    flags = {flag: environment.get(name) for flag, name in _EXECUTOR_FLAGS.items()}
    words = [word for flag, value in flags.items() if value for word in (flag, value)]
    return [spark.java, *options, spark.release.executor_class, *words]
