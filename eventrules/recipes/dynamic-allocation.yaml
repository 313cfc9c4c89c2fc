# Gives a new SparkApplication dynamic allocation from a size profile, and starts it, in one patch.
# An application that has a size and cannot be given it gets a Warning that says why.
#
# Opt in: create it with spec.suspend: true (operator 2.4 or later) and the label
#   eventrules.io/size, with the name of a profile.
# Cannot: resize an application that has been submitted, since the edit would restart it. A GitOps
#   tool that restores the spec would suspend the job again. After a restart it warns again, if the
#   Warning has expired.
# Trust: the submitter picks the profile. Use a ResourceQuota to bound a tenant.
params:
  # The least and the most executors, for each value of the label eventrules.io/size.
  profiles:
    small: {min: 1, max: 4}
    medium: {min: 2, max: 20}
    large: {min: 5, max: 100}
  namespaces: [] # Names or patterns. Empty: all.
  dryRun: false # Only report.
---
name: dynamic-allocation
dryRun: "{{ params.dryRun }}"
watch:
  resource: sparkapplications.sparkoperator.k8s.io
  namespaces: "{{ params.namespaces }}"
filter:
  labels: eventrules.io/size,!kueue.x-k8s.io/queue-name
  when:
    - object.spec.suspend
    - "!(object.status.submissionID)"
context:
  profiles:
    value: "{{ params.profiles }}"
  size:
    value: '{{ object.metadata.labels."eventrules.io/size" }}'
  profile:
    value: "{{ lookup(profiles, size) }}"
  instances:
    value: >-
      {{ object.spec.executor.instances
         || to_number(object.spec.sparkConf."spark.executor.instances") || `0` }}
checks:
  - that: >-
      !(object.spec.dynamicAllocation
        || keys(object.spec.sparkConf || `{}`)[?starts_with(@, 'spark.dynamicAllocation.')])
    message: >-
      this application configures dynamic allocation itself:
      remove that, or remove the label eventrules.io/size and set suspend to false
  - that: profile
    message: "unknown size '{{ size }}': use one of {{ join(', ', keys(profiles)) }}"
  - that: profile.min <= profile.max
    message: the profile {{ size }} needs a min, and a max that is no smaller
  - that: instances <= profile.max
    message: executor.instances is {{ instances }}, above the maximum of {{ profile.max }} for {{ size }}
triggers:
  - patch:
      spec:
        suspend: false
        dynamicAllocation:
          enabled: true
          minExecutors: "{{ profile.min }}"
          maxExecutors: "{{ profile.max }}"
---
# The applications that the first rule never looks at.
name: dynamic-allocation-missing
dryRun: "{{ params.dryRun }}"
watch:
  resource: sparkapplications.sparkoperator.k8s.io
  namespaces: "{{ params.namespaces }}"
filter:
  labels: eventrules.io/size
  fields: status.applicationState.state!=COMPLETED,status.applicationState.state!=FAILED
  when:
    - "!(object.spec.dynamicAllocation)"
    - queued || object.status.submissionID || !(object.spec.suspend)
context:
  queued:
    value: "{{ pick(object.metadata.labels, 'kueue.x-k8s.io/queue-name') }}"
label: false
triggers:
  - event:
      type: Warning
      reason: NotSized
      message: >-
        the label eventrules.io/size has no effect, because
        {{ queued && 'Kueue decides when this application starts'
           || 'it is too late: create the application with spec.suspend: true' }}
