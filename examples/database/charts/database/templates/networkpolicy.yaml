{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "database.fullname" . }}-manager
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "database.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "database.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- if or .Values.networkPolicy.metricsFrom (include "database.webhookPort" .) }}
  ingress:
  {{- with .Values.networkPolicy.metricsFrom }}
  - ports:
    - port: metrics
    from:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- if include "database.webhookPort" . }}
  # No selector names the API server on every cluster.
  - ports:
    - port: webhooks
  {{- end }}
  {{- end }}
{{- end }}
