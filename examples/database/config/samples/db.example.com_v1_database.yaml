apiVersion: db.example.com/v1
kind: Database
metadata:
  name: orders
spec:
  className: standard
  replicas: 1
  storage: 1Gi
  monitoring: true
  podTemplate:
    spec:
      containers:
      - name: database
        resources:
          requests: {memory: 256Mi}
      - name: exporter
        image: prometheuscommunity/postgres-exporter:v0.17.1
        env:
        - {name: DATA_SOURCE_NAME, value: "postgresql://postgres@localhost/postgres?sslmode=disable"}
