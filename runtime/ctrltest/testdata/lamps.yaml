apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: lamps.museum.example.com}
spec:
  group: museum.example.com
  names: {kind: Lamp, plural: lamps}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            default: {}
            properties:
              watts: {type: integer, default: 40}
              shade: {type: string, default: white, nullable: true}
              bulbs:
                type: array
                items: {type: object, properties: {lit: {type: boolean, default: true}}}
              rooms:
                type: object
                additionalProperties: {type: object, properties: {floor: {type: integer, default: 1}}}
          status:
            type: object
            default: {phase: New}
            properties:
              phase: {type: string}
