apiVersion: v1
kind: Namespace
metadata:
  name: peerpodvolume-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The generated bindings follow this account's name and namespace.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: peerpodvolume-manager
  namespace: peerpodvolume-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: peerpodvolume-manager
  namespace: peerpodvolume-system
  labels:
    app.kubernetes.io/name: peerpodvolume
spec:
  # A second replica stands by with warm caches.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: peerpodvolume
  template:
    metadata:
      labels:
        app.kubernetes.io/name: peerpodvolume
    spec:
      serviceAccountName: peerpodvolume-manager
      # Keep this above --shutdown-grace, so that there is time to release the lease.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      volumes:
      - name: state
        emptyDir: {}
      containers:
      - name: manager
        image: peerpodvolume
        imagePullPolicy: IfNotPresent
        args:
        - --leader-elect
        - --shutdown-grace=30s
        - --namespace=default
        - --state-dir=/state
        volumeMounts:
        - name: state
          mountPath: /state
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
