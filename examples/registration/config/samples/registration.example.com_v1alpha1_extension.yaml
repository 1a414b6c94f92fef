apiVersion: registration.example.com/v1alpha1
kind: Extension
metadata:
  name: extension-sample
spec:
  version: 1.4.0
