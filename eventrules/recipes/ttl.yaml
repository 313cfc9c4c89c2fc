# Deletes an object when it has had its label eventrules.io/ttl for as long as that label says. A
# new value starts the time again, and so does copying or restoring the object.
#
# The rule ttl-record notes when it first sees a value, in the label eventrules.io/ttl-since. Both
# are labels because kubectl rollout undo brings back a Deployment's old annotations. On a pod the
# record is an annotation, since a label that differs for each pod costs a Cilium identity.
#
# Opt in: label the object eventrules.io/ttl, with a time such as 30m, 12h, 7d or 2w. The value
#   forever keeps it. So does one that cannot be read, with a Warning. A label that a controller
#   copied, as from a pod template, counts only on the Jobs of a CronJob.
# Cannot: keep a controller or a GitOps tool from making the object again.
#   It can miss a value that is changed and changed back. To be safe, the time starts again whenever
#   the tool that set the label writes to the object, as managedFields show. A deploy that the
#   engine sees within 10 s keeps the time, and so does a write by a rule.
# Trust: whoever can label an object can have it deleted, with all that it owns.
params:
  # Namespaces, claims and Secrets are left out, as they hold data.
  resources: [deployments.apps, statefulsets.apps, jobs.batch, pods, services, configmaps]
  namespaces: ["*"] # Names or patterns.
  excludeNamespaces: [kube-system] # Names or patterns.
  limit: {} # Such as {count: 10, per: 1m}. Empty: about one deletion a second.
  dryRun: false # Only report. No time starts, so it shows only the deletions of earlier records.
---
name: ttl
dryRun: "{{ params.dryRun }}"
watch:
  resource: "{{ params.resources }}"
  namespaces: "{{ params.namespaces }}"
  excludeNamespaces: "{{ params.excludeNamespaces }}"
  events: SYNC
filter:
  labels: eventrules.io/ttl,eventrules.io/ttl!=forever
  olderThan:
    age: "{{ ttl }}"
    since: if(record[1:] == proof, replace_all(record[0], '.', ':'))
context: # As in ttl-record.
  ttl: {value: '{{ object.metadata.labels."eventrules.io/ttl" }}'}
  record:
    value: >-
      {{ split(if(object.kind == 'Pod', object.metadata.annotations, object.metadata.labels)
               ."eventrules.io/ttl-since", '_') }}
  writer:
    value: >-
      {{ max_by(object.metadata.managedFields[?
                  time && fieldsV1."f:metadata"."f:labels"."f:eventrules.io/ttl" != `null`
                ] || `[]`, &time) }}
  byRule: {value: "{{ contains(['eventrules', 'eventrules.patch'], writer.manager) }}"}
  proof:
    value: >-
      {{ [hash([object.metadata.uid, ttl]), hash(if(!byRule, writer.time))][].truncate(@, `16`) }}
limit: "{{ params.limit || `[]` }}"
triggers:
  - delete: {}
---
name: ttl-record
dryRun: "{{ params.dryRun }}"
watch:
  resource: "{{ params.resources }}"
  namespaces: "{{ params.namespaces }}"
  excludeNamespaces: "{{ params.excludeNamespaces }}"
  events: SYNC
  resync: 10m # Notices a label that was changed and put back between two looks.
filter:
  when:
    - >-
      object.metadata.[labels."eventrules.io/ttl", labels."eventrules.io/ttl-since",
                       annotations."eventrules.io/ttl-since"] | [?@]
    - if(expires, record[1:] != proof, record)
context:
  ttl: {value: '{{ object.metadata.labels."eventrules.io/ttl" }}'}
  record: # The time, with dots for colons, and then its proof.
    value: >-
      {{ split(if(object.kind == 'Pod', object.metadata.annotations, object.metadata.labels)
               ."eventrules.io/ttl-since", '_') }}
  writer: # The tool that set the label, and when it last changed the object.
    value: >-
      {{ max_by(object.metadata.managedFields[?
                  time && fieldsV1."f:metadata"."f:labels"."f:eventrules.io/ttl" != `null`
                ] || `[]`, &time) }}
  byRule: # Writing the record would move that time.
    value: "{{ contains(['eventrules', 'eventrules.patch'], writer.manager) }}"
  proof: # A record counts only for this object and value, and until that tool's next change.
    value: >-
      {{ [hash([object.metadata.uid, ttl]), hash(if(!byRule, writer.time))][].truncate(@, `16`) }}
  byHand: {value: "{{ writer && keys(writer.fieldsV1) == ['f:metadata'] }}"}
  expires:
    value: >-
      {{ ttl && ttl != 'forever'
         && (byHand || !(object.metadata.ownerReferences[?controller && kind != 'CronJob'])) }}
  continues: # That change was a release, seen as it happened, which left the value and the record.
    value: >-
      {{ record[1] == proof[0] && writer && !byHand && age_seconds(writer.time) < `10`
         && !(writer.fieldsV1."f:metadata".*."f:eventrules.io/ttl-since") }}
triggers:
  - when: expires
    patch:
      metadata:
        "{{ if(object.kind == 'Pod', 'annotations', 'labels') }}":
          eventrules.io/ttl-since: >-
            {{ if(continues, record[0], replace_all(time_now_utc(), ':', '.'))
            }}_{{ join('_', proof) }}
  - when: "!expires"
    patch:
      metadata:
        "{{ if(object.kind == 'Pod', 'annotations', 'labels') }}": {eventrules.io/ttl-since: null}
