defaults:
  object:
    apiVersion: v1
    kind: Pod
    metadata: {name: web, namespace: shop}
    spec: {containers: [{name: a, image: "nginx:1.27"}]}
  lookups:
    - {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {eventrules.io/image-mirror: "true"}}}
cases:
  - name: a name with no registry is on Docker Hub
    expect:
      - patch: {spec: {containers: [{image: "mirror.example.com/docker.io/library/nginx:1.27"}]}}
  - name: an init container, with a user's image
    object:
      spec:
        containers: [{name: a, image: mirror.example.com/app}]
        initContainers: [{name: b, image: team/app}]
    expect:
      - patch: {spec: {initContainers: [{image: mirror.example.com/docker.io/team/app}]}}
  - name: Docker Hub's other name
    object: {spec: {containers: [{name: a, image: index.docker.io/nginx}]}}
    expect:
      - patch: {spec: {containers: [{image: mirror.example.com/docker.io/library/nginx}]}}
  - name: a port and a digest
    object: {spec: {containers: [{name: a, image: "example.com:5000/app@sha256:0123"}]}}
    expect:
      - patch: {spec: {containers: [{image: "mirror.example.com/example.com_5000/app@sha256:0123"}]}}
  - name: leaves alone what no mirror should serve
    object:
      spec:
        containers:
          - {name: a, image: mirror.example.com/docker.io/library/nginx}
          - {name: b, image: localhost/app}
          - {name: c, image: "localhost:5000/app"}
          - {name: d, image: preloaded, imagePullPolicy: Never}
          - {name: e, image: auto}
    expect: nothing
  - name: a pod opts out
    object: {metadata: {labels: {eventrules.io/image-mirror: "false"}}}
    expect: nothing
  - name: ignores a static pod
    object: {metadata: {annotations: {kubernetes.io/config.mirror: abc}}}
    expect: nothing
  - name: ignores a namespace that did not opt in
    lookups: [{apiVersion: v1, kind: Namespace, metadata: {name: shop}}]
    expect: nothing
  - name: mirrors only the given registries, each under its path
    params: {mirror: harbor.example.com/, registries: {quay.io: cache/quay}, pullSecrets: harbor}
    object:
      spec:
        containers: [{name: a, image: nginx}, {name: b, image: quay.io/a/b}, {name: c, image: ghcr.io/a/b}]
    expect:
      - patch:
          spec:
            containers: [{image: nginx}, {image: harbor.example.com/cache/quay/a/b}, {image: ghcr.io/a/b}]
            imagePullSecrets: [{name: harbor}]
  - name: a mirror of one registry needs no path
    params: {registries: {docker.io: ""}}
    expect:
      - patch: {spec: {containers: [{image: "mirror.example.com/library/nginx:1.27"}]}}
  - name: leaves the given registries alone
    params: {except: [docker.io, ghcr.io]}
    object: {spec: {initContainers: [{name: b, image: ghcr.io/a/b}]}}
    expect: nothing
