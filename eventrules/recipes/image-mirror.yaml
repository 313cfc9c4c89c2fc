# Points the images of new pods at a mirror, in containers and init containers. Tags and digests
# stay: nginx:1.27 becomes MIRROR/docker.io/library/nginx:1.27, and example.com:5000/app becomes
# MIRROR/example.com_5000/app. Left alone are images on the mirror's host, on localhost or at an IPv6
# address, those that are never pulled, and `auto`, which Istio replaces.
# This is a policy for the API server: install it with `eventrules admission`.
#
# Opt in: label the namespace eventrules.io/image-mirror=true. A pod opts out with the value false.
# Needs: a mirror that serves every image that it is given. Leave the mirror's own namespace out.
# Cannot: fall back to the registry, or change image volumes, ephemeral containers, the sidecars that
#   webhooks inject, or an image that is set later, as when a bare pod's manifest is applied again.
# Trust: whoever can write to the mirror picks what runs. This is a default, not a limit.
params:
  mirror: mirror.example.com # A host, with or without a port and a path.
  # Only these registries, each with a path of its own in the mirror: a Harbor project, an ECR prefix
  # or an Artifactory repository, as in {docker.io: dockerhub, quay.io: quay}. Empty: all, by name.
  registries: {}
  except: [] # Registries to leave alone, such as those that the mirror cannot log in to.
  pullSecrets: [] # Secrets in the pod's namespace, for a pod that gets an image from the mirror.
  optIn: "true" # The value of the label eventrules.io/image-mirror.
  namespaces: [] # Names or patterns. Empty: all.
  dryRun: false # Only report.
---
name: image-mirror
dryRun: "{{ params.dryRun }}"
watch:
  resource: pods
  events: ADMIT
  namespaces: "{{ params.namespaces }}"
  namespaceSelector: {eventrules.io/image-mirror: "{{ params.optIn }}"}
filter:
  labels: eventrules.io/image-mirror!=false
  # A static pod runs from its file, and its copy may name no Secret.
  when: '!(object.metadata.annotations."kubernetes.io/config.mirror")'
context:
  # With a value that no image could begin with, such as a URL, the rule does not load.
  mirror:
    value: >-
      {{ regex_find('^[-.A-Za-z0-9]*[.:][-.:A-Za-z0-9]+(/[-._a-z0-9]+)*$', trim_suffix(params.mirror, '/')) }}
triggers:
  # Docker Hub. As for a runtime, a first part is a host only if it has a dot, a port or a capital.
  - forEach: object.spec.containers
    when: &on-hub
      - &pulled item.imagePullPolicy != 'Never'
      - &not-mirrored >-
        !starts_with(to_lower(item.image), concat(to_lower(split(params.mirror, '/')[0]), '/'))
      - regex_match('^([^/]+$|[^/.:A-Z]+/|((index|registry-1)[.])?docker[.]io/)', item.image)
      - "!regex_match('^(auto$|localhost/)', item.image)"
      - "!(params.registries) || contains(keys(params.registries), 'docker.io')"
      - "!contains(params.except, 'docker.io')"
    patch:
      spec:
        containers: &from-hub
          - name: "{{ item.name }}"
            image: "{{ mirror }}\
              {{ trim_suffix(concat('/', not_null(params.registries.\"docker.io\", 'docker.io')), '/') }}\
              {{ if(regex_match('^([^/]+[.]io/)?[^/]+$', item.image), '/library', '') }}\
              {{ if(regex_match('^[^/]+[.]io/', item.image),
                    regex_find('/.*', item.image), concat('/', item.image)) }}"
        imagePullSecrets: &secrets "{{ params.pullSecrets[].{name: @} }}"
  # Other registries. No host has an underscore, so one with a port cannot pass for another.
  - forEach: object.spec.containers
    when: &elsewhere
      - *pulled
      - *not-mirrored
      - regex_match('^[-.:A-Za-z0-9]*[.:A-Z][-.:A-Za-z0-9]*/', item.image)
      - "!regex_match('^(((index|registry-1)[.])?docker[.]io/|(localhost|127[.][0-9.]+)[:/])', item.image)"
      - "!(params.registries) || contains(keys(params.registries), to_lower(split(item.image, '/')[0]))"
      - "!(params.except) || !contains(params.except, to_lower(split(item.image, '/')[0]))"
    patch:
      spec:
        containers: &from-elsewhere
          - name: "{{ item.name }}"
            # A policy cannot look up a computed key. So the paths become one text, which has
            # <REGISTRY>/PATH<REGISTRY> for each.
            image: "{{ mirror }}\
              {{ if(params.registries,
                    split(join('', items(params.registries, 'name', 'path')[].concat(
                            '<', name, '>', if(path, '/', ''), path, '<', name, '>')),
                          concat('<', to_lower(split(item.image, '/')[0]), '>'))[1],
                    concat('/', replace_all(to_lower(split(item.image, '/')[0]), ':', '_'))) }}\
              {{ regex_find('/.*', item.image) }}"
        imagePullSecrets: *secrets
  - forEach: object.spec.initContainers
    when: *on-hub
    patch: {spec: {initContainers: *from-hub, imagePullSecrets: *secrets}}
  - forEach: object.spec.initContainers
    when: *elsewhere
    patch: {spec: {initContainers: *from-elsewhere, imagePullSecrets: *secrets}}
