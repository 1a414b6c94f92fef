apiVersion: v1
kind: ConfigMap
metadata: {name: not-a-crd}
---
# A kustomize patch.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.test.example.com}
spec:
  conversion: {strategy: Webhook}
---
apiVersion: v1
kind: List
items:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.test.example.com, resourceVersion: "77", uid: 5e1ba2b0-0000-4000-8000-000000000000}
  spec:
    group: test.example.com
    names: {kind: Widget, plural: widgets}
    scope: Cluster
    conversion:
      strategy: Webhook
      webhook:
        conversionReviewVersions: [v1]
        clientConfig: {service: {namespace: system, name: absent}}
    versions:
    - {name: v1, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
    - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
---
apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: relics.test.example.com}
spec:
  group: test.example.com
  version: v1
  names: {kind: Relic, plural: relics}
  scope: Cluster
  validation:
    openAPIV3Schema:
      properties:
        metadata: {type: object}
        spec:
          properties:
            age: {type: integer}
