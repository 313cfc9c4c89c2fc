name: livy-tolerations
dryRun: false
watch:
  resource: pods
  namespaces:
    - livy
filter:
  when:
    - "!(object.spec.nodeName)"
    - (`["livy-session-"]`)[?starts_with($.object.metadata.name, @) || starts_with($.object.metadata.labels."spark-app-tag" || '', @)]
triggers:
  - patch:
      spec:
        tolerations:
          - key: livy-only
            operator: Equal
            value: "true"
            effect: NoSchedule
