{{/*
Starts the names of the release's objects. With a suffix, it is a valid name for a Service whatever the release is called.
A name that had to be changed for that ends in a hash, so that it stays unique.
*/}}
{{- define "database.fullname" -}}
{{- $given := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $given = .Values.fullnameOverride | default $given -}}
{{- if regexMatch "^[a-z]([-a-z0-9]{0,48}[a-z0-9])?$" $given -}}
{{- $given -}}
{{- else -}}
{{- $plain := regexReplaceAll "[^a-z0-9]+" (lower $given) "-" -}}
{{- printf "%s-%s" (regexReplaceAll "^([^a-z])" $plain "x${1}" | trunc 41) (sha256sum $given | trunc 8) -}}
{{- end -}}
{{- end }}

{{/* Starts the names of those that lie outside the release's namespace. */}}
{{- define "database.clusterName" -}}
{{ include "database.fullname" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "database.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "database.labels" -}}
{{ include "database.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | replace "+" "_" | trunc 63 | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "database.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (printf "%s-manager" (include "database.fullname" .)) }}
{{- end }}
