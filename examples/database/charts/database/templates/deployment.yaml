apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "database.fullname" . }}-manager
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "database.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "database.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "database.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "database.serviceAccountName" . | quote }}
      # Keep this above --shutdown-grace, so that there is time to release the lease.
      terminationGracePeriodSeconds: 40
      {{- with .Values.podSecurityContext }}
      securityContext:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
      - name: manager
        {{- with .Values.image }}
        {{- if .digest }}
        image: {{ printf "%s@%s" .repository .digest | quote }}
        {{- else }}
        image: {{ printf "%s:%s" .repository (.tag | default $.Chart.AppVersion) | quote }}
        {{- end }}
        imagePullPolicy: {{ .pullPolicy }}
        {{- end }}
        args:
        {{- include "database.args" . | nindent 8 }}
        {{- range .Values.extraArgs }}
        - {{ toJson . }}
        {{- end }}
        {{- with .Values.extraEnv }}
        env:
          {{- toYaml . | nindent 10 }}
        {{- end }}
        ports:
        - name: metrics
          containerPort: {{ include "database.metricsPort" . }}
        - name: probes
          containerPort: 8081
        {{- with include "database.webhookPort" . }}
        - name: webhooks
          containerPort: {{ . }}
        {{- end }}
        livenessProbe:
          httpGet:
            path: /healthz
            port: probes
          periodSeconds: 20
        readinessProbe:
          httpGet:
            path: /readyz
            port: probes
          periodSeconds: 5
        {{- with .Values.resources }}
        resources:
          {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- with .Values.securityContext }}
        securityContext:
          {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- if or .Values.certManager.enabled .Values.extraVolumeMounts }}
        volumeMounts:
        {{- if .Values.certManager.enabled }}
        - name: certificate
          mountPath: {{ include "database.certDir" . }}
          readOnly: true
        {{- end }}
        {{- with .Values.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
        {{- end }}
      {{- if or .Values.certManager.enabled .Values.extraVolumes }}
      volumes:
      {{- if .Values.certManager.enabled }}
      - name: certificate
        secret:
          secretName: {{ include "database.fullname" . }}-serving
      {{- end }}
      {{- with .Values.extraVolumes }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
