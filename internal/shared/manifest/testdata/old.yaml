# Definitions that servers took before schemas had to be structural.
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: relics.old.example.com}
spec:
  group: old.example.com
  version: v1
  names: {kind: Relic, plural: relics}
  scope: Cluster
  validation:
    openAPIV3Schema:
      properties:
        kind: {description: has no type}
        metadata: {properties: {labels: {type: object}}}
        spec:
          properties:
            age: {type: integer}
            tags: {items: {type: string}}
            bag: {type: array}
            pair: {items: [{type: string}, {type: integer}]}
            port: {oneOf: [{type: string}, {type: integer}]}
            either: {anyOf: [{type: boolean}, {type: object, properties: {a: {type: string}}}]}
            sizes: {additionalProperties: {properties: {bytes: {type: integer}}}}
            nick: {type: string, pattern: '^(?!root)'}
---
# Only types are missing here, so no rule has to go.
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: fossils.old.k8s.io}
spec:
  group: old.k8s.io
  version: v1
  names: {kind: Fossil, plural: fossils}
  scope: Cluster
  validation:
    openAPIV3Schema:
      properties:
        metadata: {properties: {name: {type: string, maxLength: 5}}}
        spec:
          properties:
            bone: {type: string}
            shell: {type: string}
          oneOf: [{required: [bone]}, {required: [shell]}]
---
# As a server shows a definition that was created as v1beta1.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ruins.old.example.com, resourceVersion: "7"}
spec:
  group: old.example.com
  names: {kind: Ruin, plural: ruins}
  scope: Cluster
  preserveUnknownFields: true
  versions: [{name: v1, served: true, storage: true}]
