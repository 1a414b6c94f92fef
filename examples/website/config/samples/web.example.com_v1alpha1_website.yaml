apiVersion: web.example.com/v1alpha1
kind: Website
metadata:
  name: blog
spec:
  host: blog.example.com
  configMapName: pages
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: pages
data:
  index.html: <h1>Hello</h1>
