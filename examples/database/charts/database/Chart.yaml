apiVersion: v2
name: database
description: The operator database
type: application
version: 0.1.0
# The image's tag, unless the values name another.
appVersion: "0.1.0"
annotations:
  # By this, `ctrlgen generate` knows to keep templates/generated current.
  ctrlgen.dev/project: database
