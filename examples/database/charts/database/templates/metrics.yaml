apiVersion: v1
kind: Service
metadata:
  name: {{ include "database.fullname" . }}-metrics
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "database.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "database.selectorLabels" . | nindent 4 }}
  ports:
  - name: metrics
    port: {{ include "database.metricsPort" . }}
    targetPort: metrics
{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "database.fullname" $ }}-metrics
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- merge (dict) .labels (include "database.labels" $ | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "database.selectorLabels" $ | nindent 6 }}
  endpoints:
  - port: metrics
    {{- with .interval }}
    interval: {{ quote . }}
    {{- end }}
    {{- if $.Values.metrics.secure }}
    scheme: https
    bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
    tlsConfig:
      {{- if $.Values.certManager.enabled }}
      serverName: {{ include "database.fullname" $ }}-metrics.{{ $.Release.Namespace }}.svc
      ca:
        secret:
          name: {{ include "database.fullname" $ }}-serving
          key: ca.crt
      {{- else }}
      # The manager signs its certificate itself.
      insecureSkipVerify: true
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
