apiVersion: confidentialcontainers.org/v1alpha1
kind: PeerpodVolume
metadata:
  name: data
spec:
  volumeID: vol-0123
  nodeName: worker-1
  podName: database
  podNamespace: default
  targetPath: /var/lib/database
