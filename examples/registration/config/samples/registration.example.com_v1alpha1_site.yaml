apiVersion: registration.example.com/v1alpha1
kind: Site
metadata:
  name: site-sample
spec:
  region: north
