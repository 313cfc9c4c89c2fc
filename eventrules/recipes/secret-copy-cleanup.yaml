# Deletes a copy that secret-copy made, a minute after its source or either opt-in has gone. A
# source that is made again within that minute keeps its copies.
#
# The label eventrules.io/copy is not proof enough, since a Secret that someone clones from a copy
# has it too. The API server's managedFields must also say that eventrules wrote that label. A copy
# whose annotation eventrules.io/copied-from names another source stays, as does one that a
# controller owns. One without that annotation counts as from shared-secrets.
#
# Opt in: label the namespace shared-secrets eventrules.io/remove-copies=true. To keep one copy,
#   remove its label eventrules.io/copy.
# Cannot: take back what was read already, or remove a copy that has lost its managedFields, as a
#   restored one may have. It removes nothing once shared-secrets itself is being deleted.
# Trust: whoever can write Secrets in shared-secrets, or label a receiving namespace, can have
#   copies deleted. The engine needs to read and delete Secrets in every namespace.
params:
  source: shared-secrets # As in secret-copy.
  optIn: "true" # As in secret-copy.
  namespaces: ["*"] # Where it deletes copies: names or patterns.
  debounce: 1m # How long a copy outlives its source or opt-in.
  dryRun: false # Only report.
---
name: secret-copy-cleanup
dryRun: "{{ params.dryRun }}"
watch:
  resource: secrets
  namespaces: "{{ params.namespaces }}"
  excludeNamespaces: ["{{ params.source }}"]
  events: [SYNC]
filter:
  labels: eventrules.io/copy={{ params.optIn }}
  when:
    - >-
      object.metadata.managedFields[?manager == 'eventrules']
      .fieldsV1."f:metadata"."f:labels"."f:eventrules.io/copy"
    - (object.metadata.annotations."eventrules.io/copied-from" || 'shared-secrets') == params.source
    - "!(object.metadata.ownerReferences[?controller])"
    - origin.metadata.labels."eventrules.io/remove-copies" == 'true'
    - "!(origin.metadata.deletionTimestamp)"
    - home && !(accepted && named)
debounce: "{{ params.debounce }}"
context:
  origin:
    get: {resource: namespaces, name: "{{ params.source }}"}
    watch: true
  home:
    get: {resource: namespaces, name: "{{ object.metadata.namespace }}"}
    watch: true
  source:
    get: {resource: secrets, namespace: "{{ params.source }}", name: "{{ object.metadata.name }}"}
    watch: true
  accepted:
    value: '{{ home.metadata.labels."eventrules.io/accept-secrets" == params.optIn }}'
  named:
    value: >-
      {{ intersection([object.metadata.namespace, '*'],
                      split(source.metadata.annotations."eventrules.io/copy-to", ',')[].trim(@)) }}
triggers:
  - delete: {}
