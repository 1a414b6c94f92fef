apiVersion: v1
kind: Namespace
metadata:
  name: database-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The generated bindings follow this account's name and namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: database-manager
  namespace: database-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: database-manager
  namespace: database-system
  labels:
    app.kubernetes.io/name: database
spec:
  # A second replica stands by with warm caches.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: database
  template:
    metadata:
      labels:
        app.kubernetes.io/name: database
    spec:
      serviceAccountName: database-manager
      # Keep this above --shutdown-grace, so that there is time to release the lease.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: manager
        image: database
        imagePullPolicy: IfNotPresent
        args:
        - --leader-elect
        - --shutdown-grace=30s
        # Whoever scrapes needs the ClusterRole database-metrics-reader.
        - --metrics-secure
        - --metrics-bind-address=:8443
        ports:
        - name: metrics
          containerPort: 8443
        - name: probes
          containerPort: 8081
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
        resources:
          requests:
            cpu: 10m
            memory: 64Mi
          limits:
            memory: 512Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
