apiVersion: v1
kind: Namespace
metadata:
  name: website-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The generated bindings follow this account's name and namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: website-manager
  namespace: website-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: website-manager
  namespace: website-system
  labels:
    app.kubernetes.io/name: website
spec:
  # A second replica stands by with warm caches.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: website
  template:
    metadata:
      labels:
        app.kubernetes.io/name: website
    spec:
      serviceAccountName: website-manager
      # Keep this above --shutdown-grace, so that there is time to release the lease.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: manager
        image: website
        imagePullPolicy: IfNotPresent
        args:
        - --leader-elect
        - --shutdown-grace=30s
        ports:
        - name: metrics
          containerPort: 8080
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
        volumeMounts:
        - {name: records, mountPath: /records}
      volumes:
      - {name: records, emptyDir: {}}
