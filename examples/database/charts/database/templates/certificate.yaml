{{- if .Values.certManager.enabled }}
{{- $name := include "database.fullname" . }}
{{- if not .Values.certManager.issuerRef }}
# A CA that outlasts the certificate, so that a renewal changes no bundle.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ include "database.fullname" . }}-self-signed
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "database.labels" . | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ include "database.fullname" . }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "database.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  duration: 87600h
  secretName: {{ $name }}-ca
  privateKey:
    rotationPolicy: Never
  issuerRef:
    name: {{ $name }}-self-signed
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ include "database.fullname" . }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "database.labels" . | nindent 4 }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ include "database.fullname" . }}-serving
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "database.labels" . | nindent 4 }}
spec:
  secretName: {{ $name }}-serving
  dnsNames:
  - {{ $name }}-metrics.{{ .Release.Namespace }}.svc
  {{- if include "database.webhookPort" . }}
  - {{ $name }}-webhook.{{ .Release.Namespace }}.svc
  {{- end }}
  issuerRef:
    {{- .Values.certManager.issuerRef | default (dict "name" (printf "%s-ca" $name)) | toYaml | nindent 4 }}
{{- end }}
