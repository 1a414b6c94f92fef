apiVersion: soak.example.com/v1
kind: Order
metadata:
  name: order-sample
spec:
  parts: 1
  text: example
