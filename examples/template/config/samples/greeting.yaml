apiVersion: templates.example.com/v1alpha1
kind: Template
metadata:
  name: greeting
spec:
  description: What the front page says
  data:
    message: Hello, world
