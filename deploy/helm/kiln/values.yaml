image:
  # Build deploy/container/Dockerfile, and push it where your cluster can pull.
  repository: kiln
  # Empty: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

gpu:
  resource: nvidia.com/gpu
  # How many of each node's GPUs the daemon takes. With 0 it runs on the CPU.
  count: 1
runtimeClassName: ""
nodeSelector:
  nvidia.com/gpu.present: "true"
tolerations:
  - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
resources:
  requests: {cpu: "2", memory: 4Gi}
  limits: {memory: 32Gi}

# The node's pods mount this folder and join group 10001.
socketHostPath: /run/kiln
cache:
  # Compiled kernels outlive the pod here. Empty: they last as long as the pod.
  hostPath: /var/cache/kiln

remote:
  # A headless Service for clients on other nodes. It needs TLS, and tokens or client certificates.
  enabled: true
  port: 7461
  # A secret of type kubernetes.io/tls.
  tlsSecret: kiln-tls
  # A secret with the key ca.crt: the authority that signs clients' certificates.
  clientCaSecret: ""
# A secret with the key tokens, whose lines are "NAME TOKEN". Local pods may give tokens too.
tokenSecret: kiln-tokens
# Tenants that may tune and clear the cache, such as token:ops.
admins: []

# Cases to bake before the daemon reports ready, such as "c64 4096" or "sgemm 1024".
preload: []
drainSeconds: 30
logFormat: json
# More flags of kilnd.
extraArgs: []

metrics:
  enabled: true
  port: 9461

networkPolicy:
  enabled: true
  # Who may reach each port, as NetworkPolicy peers. An empty list admits nobody.
  clients:
    - podSelector:
        matchLabels: {kiln-client: "true"}
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
