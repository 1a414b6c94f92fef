apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: vaults.museum.example.com}
spec:
  group: museum.example.com
  names: {kind: Vault, plural: vaults}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    selectableFields: [{jsonPath: .spec.metal}]
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            properties:
              metal: {type: string, enum: [gold, silver]}
              bars: {type: integer, format: int32, minimum: 1}
              label: {type: string, format: k8s-short-name}
              depth: {type: integer, format: uint32}
              code: {type: string, pattern: '^[0-9]+$'}
              opened: {type: string, format: date-time}
              share: {x-kubernetes-int-or-string: true}
              keys: {type: array, items: {type: string}, x-kubernetes-list-type: set}
              notes: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status:
            type: object
            properties:
              guards: {type: integer, maximum: 3}
