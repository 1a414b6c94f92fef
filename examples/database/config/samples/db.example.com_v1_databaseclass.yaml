apiVersion: db.example.com/v1
kind: DatabaseClass
metadata:
  name: standard
spec:
  image: postgres:17
