image: {repository: example.com/db, digest: "sha256:0a", pullPolicy: Always}
imagePullSecrets: [{name: pull}]
replicas: 3
watchNamespaces: [a, b]
leaseNamespace: leases
extraArgs: ["--selector=a in (b)"]
extraEnv: [{name: TZ, value: UTC}]
extraVolumes: [{name: tmp, emptyDir: {}}]
extraVolumeMounts: [{name: tmp, mountPath: /tmp}]
resources: {limits: {cpu: 2}}
nodeSelector: {disk: ssd}
tolerations: [{key: spot, operator: Exists}]
affinity:
  podAntiAffinity:
    requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {team: data}}}]
topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {}}]
priorityClassName: high
podAnnotations: {note: kept}
podLabels: {team: data}
serviceAccount: {name: mine, annotations: {role: reader}}
rbac:
  aggregate: true
  extraRules: [{apiGroups: [""], resources: [podtemplates], verbs: [get]}]
metrics:
  readers: [{kind: ServiceAccount, name: prometheus, namespace: monitoring}]
  serviceMonitor: {enabled: true, interval: 15s, labels: {release: prometheus}}
certManager:
  enabled: true
  issuerRef: {kind: ClusterIssuer, name: corporate}
networkPolicy: {enabled: true}
podDisruptionBudget: {enabled: true, maxUnavailable: 50%}
