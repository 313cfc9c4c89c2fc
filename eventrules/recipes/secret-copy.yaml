# Copies a Secret from the namespace shared-secrets into chosen namespaces, those made later too,
# and keeps the copies current. A Secret of the same name that is no copy is left alone. One rule
# works for each namespace and the other for each copy, so one that fails holds up no other.
#
# Opt in: on both sides. Annotate the Secret eventrules.io/copy-to, with namespaces separated by
#   commas, or * for all. Label each receiving namespace eventrules.io/accept-secrets=true.
# Change: shared-secrets, in both rules.
# Cannot: take a copy back (secret-copy-cleanup does), or change its type. When the Secret or either
#   opt-in goes, the copy stays as it was. So does one that is immutable, or of another
#   kubernetes.io/ type than the source, with a Warning on the source: delete that copy.
# Trust: whoever can write Secrets in shared-secrets chooses who gets them. A name in the list goes
#   to whoever creates that namespace, and * to whoever can label one. The engine needs to read and
#   write Secrets in every namespace.
name: secret-copy
watch:
  resource: namespaces
  excludeNamespaces: [shared-secrets]
  events: [SYNC]
  resync: 1m # Notices that a Secret which was in the way has gone.
filter:
  labels: eventrules.io/accept-secrets=true
  when: missing
context:
  sources:
    list: {resource: secrets, namespace: shared-secrets}
    watch: true
  copies:
    list: {resource: secrets, labels: eventrules.io/copy=true}
    watch: true
  others:
    list: {resource: secrets, labels: eventrules.io/copy!=true}
  missing:
    value: >-
      {{ sources[?intersection([$.object.metadata.name, '*'],
                               split(metadata.annotations."eventrules.io/copy-to", ',')[].trim(@))
                 && !contains($.copies[].metadata.name, metadata.name)] }}
triggers:
  - forEach: missing
    create:
      apiVersion: v1
      kind: Secret
      metadata:
        name: "{{ item.metadata.name }}"
        labels: {eventrules.io/copy: "true"}
      type: "{{? item.type }}"
      data: "{{? item.data }}"
  - forEach: missing
    when: contains(others[].metadata.name, item.metadata.name)
    target: item
    event:
      type: Warning
      reason: NotCopied
      message: the namespace {{ object.metadata.name }} has a Secret of this name that is no copy
---
name: secret-copy-update
watch:
  resource: secrets
  namespaceSelector: eventrules.io/accept-secrets=true
  excludeNamespaces: [shared-secrets]
  events: [SYNC]
filter:
  labels: eventrules.io/copy=true
  when:
    - >-
      intersection([object.metadata.namespace, '*'],
                   split(source.metadata.annotations."eventrules.io/copy-to", ',')[].trim(@))
    - object.data != source.data
context:
  source:
    get: {resource: secrets, namespace: shared-secrets, name: "{{ object.metadata.name }}"}
    watch: true
  frozen: # The server would refuse the new data.
    value: >-
      {{ object.immutable
         || (object.type != source.type && starts_with(object.type || '', 'kubernetes.io/')) }}
triggers:
  - when: frozen
    target: source
    event:
      type: Warning
      reason: NotUpdated
      message: >-
        the copy in {{ object.metadata.namespace }} is immutable or of another type:
        delete it to get a new one
  - when: "!frozen"
    jsonPatch: # Unlike a merge, this also drops the keys that the source has lost.
      - {op: add, path: /data, value: "{{ source.data || `{}` }}"}
