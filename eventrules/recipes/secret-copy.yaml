# Copies a Secret from the namespace shared-secrets into chosen namespaces, and keeps it current.
# Namespaces that are made later get it too. A Secret of the same name that is no copy is left
# alone. One rule works for each namespace and another for each copy, so one that fails holds up no
# other.
#
# Opt in: on both sides. Annotate the Secret eventrules.io/copy-to, with namespaces separated by
#   commas, or * for all. Label each receiving namespace eventrules.io/accept-secrets=true. The
#   Secret gets a Warning for each entry that is no namespace, or one that lacks that label. So
#   give each use a `source` of its own.
# Cannot: take a copy back (secret-copy-cleanup does), or change its type. When the Secret or either
#   opt-in goes, the copy stays as it was. So does one that is immutable, of another kubernetes.io/
#   type than the source, owned by a controller, or made under another `optIn`, with a Warning on
#   the source. A namespace outside `namespaces` gets no copy, and no Warning, as another use may serve it.
# Trust: whoever can write Secrets in shared-secrets chooses who gets them. A name in the list goes
#   to whoever creates that namespace, and * to whoever can label one. The engine needs to read and
#   write Secrets in every namespace.
params:
  source: shared-secrets # The namespace that holds the Secrets to copy.
  # The value of the label eventrules.io/accept-secrets, and of eventrules.io/copy on the copies.
  optIn: "true"
  namespaces: [] # Those that may receive copies: names or patterns. Empty: all.
  dryRun: false # Only report.
---
name: secret-copy
dryRun: "{{ params.dryRun }}"
watch:
  resource: namespaces
  namespaces: "{{ params.namespaces }}"
  excludeNamespaces: ["{{ params.source }}"]
  events: [SYNC]
  resync: 1m # Notices that a Secret which was in the way has gone.
filter:
  labels: eventrules.io/accept-secrets={{ params.optIn }}
  when: missing
context:
  sources:
    list: {resource: secrets, namespace: "{{ params.source }}"}
    watch: true
  copies:
    list: {resource: secrets, labels: "eventrules.io/copy={{ params.optIn }}"}
    watch: true
  others:
    list: {resource: secrets, labels: "eventrules.io/copy!={{ params.optIn }}"}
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
        labels: {eventrules.io/copy: "{{ params.optIn }}"}
        annotations: {eventrules.io/copied-from: "{{ params.source }}"} # For secret-copy-cleanup.
      type: "{{? item.type }}"
      data: "{{? item.data }}"
  - forEach: missing
    when: contains(others[].metadata.name, item.metadata.name)
    target: item
    event:
      type: Warning
      reason: NotCopied
      message: >-
        the namespace {{ object.metadata.name }} has a Secret of this name that is no copy, or one made
        under another opt-in value: delete it to get a copy
---
name: secret-copy-update
dryRun: "{{ params.dryRun }}"
watch:
  resource: secrets
  namespaces: "{{ params.namespaces }}"
  namespaceSelector: eventrules.io/accept-secrets={{ params.optIn }}
  excludeNamespaces: ["{{ params.source }}"]
  events: [SYNC]
filter:
  labels: eventrules.io/copy={{ params.optIn }}
  when:
    - >-
      intersection([object.metadata.namespace, '*'],
                   split(source.metadata.annotations."eventrules.io/copy-to", ',')[].trim(@))
    - object.data != source.data || hasMoved
context:
  source:
    get: {resource: secrets, namespace: "{{ params.source }}", name: "{{ object.metadata.name }}"}
    watch: true
  copiedFrom: {value: '{{ object.metadata.annotations."eventrules.io/copied-from" }}'}
  # A copy with no such annotation is from before there was a parameter for the source.
  hasMoved: {value: "{{ (copiedFrom || 'shared-secrets') != params.source }}"}
  owner: {value: "{{ object.metadata.ownerReferences[?controller] | [0] }}"}
  frozen: # The server would refuse the new data.
    value: >-
      {{ object.data != source.data
         && (object.immutable
             || (object.type != source.type && starts_with(object.type || '', 'kubernetes.io/'))) }}
triggers:
  - when: owner
    target: source
    event:
      type: Warning
      reason: NotUpdated
      message: >-
        the copy in {{ object.metadata.namespace }} now belongs to {{ owner.kind }} {{ owner.name }}
  - when: "!owner && frozen"
    target: source
    event:
      type: Warning
      reason: NotUpdated
      message: >-
        the copy in {{ object.metadata.namespace }} is immutable or of another type:
        delete it to get a new one
  - when: "!owner && !frozen"
    jsonPatch: # Unlike a merge, this also drops the keys that the source has lost.
      - {op: add, path: /data, value: "{{ source.data || `{}` }}"}
  - when: "!owner && !frozen && hasMoved"
    patch: {metadata: {annotations: {eventrules.io/copied-from: "{{ params.source }}"}}}
---
name: secret-copy-warning
dryRun: "{{ params.dryRun }}"
watch:
  resource: secrets
  namespaces: ["{{ params.source }}"]
  events: [SYNC]
  resync: 30m # Events expire.
filter:
  when: unserved || isLabelled
debounce: 10s # A new namespace may be about to get its label.
context:
  entries:
    value: >-
      {{ split(object.metadata.annotations."eventrules.io/copy-to", ',')[].trim(@) | [?@] }}
  isLabelled: {value: '{{ !entries && object.metadata.labels."eventrules.io/copy-to" }}'}
  namespaces:
    list: {resource: namespaces}
    watch: true
  accepting:
    value: >-
      {{ namespaces[?metadata.labels."eventrules.io/accept-secrets" == $.params.optIn
                    && metadata.name != $.params.source].metadata.name }}
  misspelt: # Any other value may be another use's, or a refusal.
    value: >-
      {{ namespaces[?contains(['true', 'yes', 'on', 'enabled', '1'],
                              to_lower(metadata.labels."eventrules.io/accept-secrets"))].metadata.name }}
  unserved:
    value: >-
      {{ entries
         && unique(difference(concat(entries, if(contains(entries, '*') && params.optIn == 'true',
                                                 difference(misspelt, [params.source]))),
                              concat(['*'], accepting))) }}
triggers:
  - when: isLabelled
    event:
      type: Warning
      reason: NotCopied
      message: eventrules.io/copy-to must be an annotation, not a label
  - forEach: unserved
    when: "!contains(namespaces[].metadata.name, item)"
    event:
      type: Warning
      reason: NotCopied
      message: >-
        there is no namespace "{{ item }}": eventrules.io/copy-to takes whole names with commas
        between them, or * for all
  - forEach: unserved
    when: contains(namespaces[].metadata.name, item)
    event:
      type: Warning
      reason: NotCopied
      message: >-
        the namespace {{ item }} {{ if(item == params.source, 'holds the source',
          concat('lacks the label eventrules.io/accept-secrets=', params.optIn)) }}
