"""The objects that a list or a watch covers."""

from dataclasses import dataclass

from eventrules.planning.resources import Resource


@dataclass(frozen=True, slots=True)
class Selection:
    resource: Resource
    namespace: str = ""
    labels: str = ""
    fields: str = ""

    @property
    def path(self) -> str:
        return self.resource.path(self.namespace)

    def watch_params(self, since: str, seconds: int) -> dict[str, str]:
        watch = {"watch": "true", "allowWatchBookmarks": "true"}
        return self.params({**watch, "resourceVersion": since, "timeoutSeconds": str(seconds)})

    def params(self, more: dict[str, str]) -> dict[str, str]:
        params = {"labelSelector": self.labels, "fieldSelector": self.fields, **more}
        return {key: value for key, value in params.items() if value}
