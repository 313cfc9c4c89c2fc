# Copies a Secret from the namespace shared-secrets into chosen namespaces, those made later too,
# and keeps the copies current. A Secret of the same name that is no copy is left alone.
#
# Opt in: on both sides. Annotate the Secret eventrules.io/copy-to, with namespaces separated by
#   commas, or * for all. Label each receiving namespace eventrules.io/accept-secrets=true.
# Change: shared-secrets, in both rules.
# Cannot: take a copy back, or change its type. When the Secret or either opt-in goes, the copy
#   stays as it was. So does one that is immutable, or of another kubernetes.io/ type than the
#   source, with a Warning on the source: delete that copy.
# Trust: whoever can write Secrets in shared-secrets chooses who gets them. A name in the list goes
#   to whoever creates that namespace, and * to whoever can label one. The engine needs to read and
#   write Secrets in every namespace.
name: secret-copy
watch:
  resource: secrets
  namespaces: [shared-secrets]
  events: [SYNC]
  resync: 1m # Repairs copies that were edited or deleted.
allowNamespaces: "*"
filter:
  when: object.metadata.annotations."eventrules.io/copy-to"
context:
  named:
    value: "{{ split(object.metadata.annotations.\"eventrules.io/copy-to\", ',')[].trim(@) }}"
  accepting:
    list:
      resource: namespaces
      labels: eventrules.io/accept-secrets=true
      fields: status.phase!=Terminating,metadata.name!=shared-secrets
  chosen:
    value: "{{ accepting[?intersection($.named, [metadata.name, '*'])].metadata.name }}"
  namesakes:
    list: {resource: secrets, namespace: "*", fields: "metadata.name={{ object.metadata.name }}"}
  present:
    value: "{{ namesakes[?contains($.chosen, metadata.namespace)] }}"
  copies:
    value: "{{ present[?metadata.labels.\"eventrules.io/copy\" == 'true'] }}"
  frozen: # The server would refuse the new data, which would hold up the other triggers.
    value: >-
      {{ copies[?immutable || (type != $.object.type && starts_with(type || '', 'kubernetes.io/'))]
         .metadata.namespace }}
triggers:
  - forEach: copies
    when: item.data != object.data && !contains(frozen, item.metadata.namespace)
    target: item
    jsonPatch: # Unlike a merge, this also drops the keys that the source has lost.
      - {op: add, path: /data, value: "{{ object.data || `{}` }}"}
  - forEach: copies
    when: item.data != object.data && contains(frozen, item.metadata.namespace)
    event:
      type: Warning
      reason: NotUpdated
      message: >-
        the copy in {{ item.metadata.namespace }} is immutable or of another type:
        delete it to get a new one
  - forEach: present[?metadata.labels."eventrules.io/copy" != 'true'].metadata.namespace
    event:
      type: Warning
      reason: NotCopied
      message: the namespace {{ item }} has a Secret of this name that is no copy
  - forEach: difference(chosen, present[].metadata.namespace)
    create:
      apiVersion: v1
      kind: Secret
      metadata:
        name: "{{ object.metadata.name }}"
        namespace: "{{ item }}"
        labels: {eventrules.io/copy: "true"}
      type: "{{? object.type }}"
      data: "{{? object.data }}"
---
# Serves a new namespace at once, without waiting for the resync above.
name: secret-copy-new-namespace
watch:
  resource: namespaces
  events: [SYNC]
filter:
  labels: eventrules.io/accept-secrets=true
context:
  secrets:
    list: {resource: secrets, namespace: shared-secrets}
triggers:
  - forEach: secrets
    when: >-
      intersection([object.metadata.name, '*'],
                   split(item.metadata.annotations."eventrules.io/copy-to", ',')[].trim(@))
    create:
      apiVersion: v1
      kind: Secret
      metadata:
        name: "{{ item.metadata.name }}"
        labels: {eventrules.io/copy: "true"}
      type: "{{? item.type }}"
      data: "{{? item.data }}"
