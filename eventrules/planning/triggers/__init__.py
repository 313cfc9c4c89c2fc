"""The kinds of trigger. A new one is a file here and a line below."""

from eventrules.planning.triggers import (
    apply,
    create,
    delete,
    event,
    evict,
    http,
    json_patch,
    log,
    patch,
)

KINDS = {
    kind.syntax.name: kind
    for kind in (
        patch.KIND,
        json_patch.KIND,
        create.KIND,
        apply.KIND,
        delete.KIND,
        evict.KIND,
        event.KIND,
        http.KIND,
        log.KIND,
    )
}

# What the rule loader needs.
SYNTAX = {name: kind.syntax for name, kind in KINDS.items()}
