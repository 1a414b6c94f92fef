apiVersion: db.example.com/v1
kind: Backup
metadata:
  name: orders-first
spec:
  databaseName: orders
