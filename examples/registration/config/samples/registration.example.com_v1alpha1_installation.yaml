apiVersion: registration.example.com/v1alpha1
kind: Installation
metadata:
  name: installation-sample
spec:
  extension: example
  region: example
  site: example
  version: example
