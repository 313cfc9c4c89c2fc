# Deletes a copy that secret-copy made, a minute after its source or either opt-in has gone. A
# source that is made again within that minute keeps its copies.
#
# The label eventrules.io/copy is not proof enough, since a Secret that someone clones from a copy
# has it too. The API server's managedFields must also say that eventrules wrote that label.
#
# Opt in: label the namespace shared-secrets eventrules.io/remove-copies=true. To keep one copy,
#   remove its label eventrules.io/copy.
# Change: shared-secrets, as in secret-copy. All copies must come from that one namespace.
# Cannot: take back what was read already, or remove a copy that has lost its managedFields, as a
#   restored one may have. It removes nothing once shared-secrets itself is being deleted.
# Trust: whoever can write Secrets in shared-secrets, or label a receiving namespace, can have
#   copies deleted. The engine needs to read and delete Secrets in every namespace.
name: secret-copy-cleanup
watch:
  resource: secrets
  excludeNamespaces: [shared-secrets]
  events: [SYNC]
filter:
  labels: eventrules.io/copy=true
  when:
    - >-
      object.metadata.managedFields[?manager == 'eventrules']
      .fieldsV1."f:metadata"."f:labels"."f:eventrules.io/copy"
    - origin.metadata.labels."eventrules.io/remove-copies" == 'true'
    - "!(origin.metadata.deletionTimestamp)"
    - home && !(accepted && named)
debounce: 1m
context:
  origin:
    get: {resource: namespaces, name: shared-secrets}
    watch: true
  home:
    get: {resource: namespaces, name: "{{ object.metadata.namespace }}"}
    watch: true
  source:
    get: {resource: secrets, namespace: shared-secrets, name: "{{ object.metadata.name }}"}
    watch: true
  accepted:
    value: "{{ home.metadata.labels.\"eventrules.io/accept-secrets\" == 'true' }}"
  named:
    value: >-
      {{ intersection([object.metadata.namespace, '*'],
                      split(source.metadata.annotations."eventrules.io/copy-to", ',')[].trim(@)) }}
triggers:
  - delete: {}
