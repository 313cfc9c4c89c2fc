# Gives a new SparkApplication dynamic allocation from a size profile, and starts it, in one patch.
#
# Opt in: create it with spec.suspend: true (operator 2.4 or later) and the label
#   eventrules.io/size: small, medium or large.
# Change: the profiles.
# Cannot: resize an application that has been submitted, since the edit would restart it. One that
#   it skips stays suspended. A GitOps tool that restores the spec would suspend the job again.
# Trust: the submitter picks the profile. Use a ResourceQuota to bound a tenant.
name: dynamic-allocation
watch:
  resource: sparkapplications.sparkoperator.k8s.io
filter:
  labels: eventrules.io/size,!kueue.x-k8s.io/queue-name
  when:
    - object.spec.suspend
    - "!(object.status.submissionID)"
    - "!(object.spec.dynamicAllocation)"
    - "!(keys(object.spec.sparkConf || `{}`)[?starts_with(@, 'spark.dynamicAllocation.')])"
context:
  profiles:
    value:
      small: {min: 1, max: 4}
      medium: {min: 2, max: 20}
      large: {min: 5, max: 100}
  size:
    value: '{{ object.metadata.labels."eventrules.io/size" }}'
  profile:
    value: "{{ lookup(profiles, size) }}"
  instances:
    value: >-
      {{ object.spec.executor.instances
         || to_number(object.spec.sparkConf."spark.executor.instances") || `0` }}
checks:
  - that: profile
    message: "unknown size '{{ size }}': use one of {{ join(', ', keys(profiles)) }}"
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
