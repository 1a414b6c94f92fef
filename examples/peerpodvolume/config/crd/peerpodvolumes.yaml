apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: peerpodvolumes.confidentialcontainers.org
spec:
  group: confidentialcontainers.org
  scope: Namespaced
  names:
    kind: PeerpodVolume
    listKind: PeerpodVolumeList
    plural: peerpodvolumes
    singular: peerpodvolume
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Volume, type: string, jsonPath: .spec.volumeID}
    - {name: State, type: string, jsonPath: .status.state}
    schema:
      openAPIV3Schema:
        description: PeerpodVolume tracks a volume on its way to a Pod that runs in a virtual machine of its own.
        type: object
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: Which volume goes where.
            type: object
            properties:
              volumeID:
                description: The storage provider's ID. It is empty until the volume exists.
                type: string
              volumeName:
                description: The name of the PersistentVolume.
                type: string
              nodeID:
                description: The storage provider's ID of the node.
                type: string
              nodeName:
                description: The node that the Pod is scheduled to.
                type: string
              podName:
                description: The name of the Pod that uses the volume.
                type: string
              podNamespace:
                description: The namespace of that Pod.
                type: string
              podUid:
                description: The UID of that Pod.
                type: string
              devicePath:
                description: The block device in the virtual machine.
                type: string
              stagingTargetPath:
                description: Where the volume is mounted first.
                type: string
              targetPath:
                description: Where the Pod finds the volume.
                type: string
          status:
            description: How far the volume has got.
            type: object
            properties:
              state:
                description: The last step that was completed.
                type: string
