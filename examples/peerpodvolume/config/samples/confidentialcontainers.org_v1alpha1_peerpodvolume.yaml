apiVersion: confidentialcontainers.org/v1alpha1
kind: PeerpodVolume
metadata:
  name: peerpodvolume-sample
spec: {}
