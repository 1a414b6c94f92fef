# values.schema.json refuses a key that it does not list, so add your own there too.

image:
  repository: database
  # The default is the chart's appVersion. A digest wins over a tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One replica leads, and the others stand by with warm caches.
replicas: 1

# The namespaces to work in, each of which must exist and gets a Role. The default is all, by a ClusterRole.
watchNamespaces: []
# Where the lease is. The default is the release's namespace. Releases that split the namespaces among
# them need the same one, so that only one of them reconciles the cluster-scoped kinds.
leaseNamespace: ""

extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

resources:
  requests:
    cpu: 10m
    memory: 64Mi
  limits:
    memory: 512Mi

nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
priorityClassName: ""
podAnnotations: {}
podLabels: {}

# These meet the restricted Pod Security Standard.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Starts the names of the release's objects. The default has the names of the release and of the chart.
fullnameOverride: ""

crds:
  # An upgrade updates them, and they stay when the release is uninstalled. Only one release of a cluster can have them.
  install: true

serviceAccount:
  create: true
  name: ""
  annotations: {}

rbac:
  # The manager's roles, and their bindings.
  create: true
  # More rules for it, in the namespaces that it watches.
  extraRules: []
  # A ClusterRole to view each kind, one to edit it, and one to read the metrics.
  accessRoles: true
  # Adds those of the namespaced kinds to Kubernetes' own view, edit and admin.
  aggregate: false

metrics:
  # Serves them over TLS, to callers that the API server authorizes.
  secure: true
  # The subjects that may read them then, such as {kind: ServiceAccount, name: prometheus, namespace: monitoring}.
  readers: []
  serviceMonitor:
    enabled: false
    interval: ""
    labels: {}

webhooks:
  # This counts if the operator has webhooks, for admission or for conversion.
  enabled: true

certManager:
  # Has cert-manager issue the certificate of the webhooks and the metrics. By default the manager keeps its own.
  enabled: false
  # The default is a CA of the release's own.
  issuerRef: {}

networkPolicy:
  # Lets in only calls of the webhooks, and scrapes from these peers.
  enabled: false
  metricsFrom:
  - namespaceSelector:
      matchLabels:
        metrics: enabled

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1
