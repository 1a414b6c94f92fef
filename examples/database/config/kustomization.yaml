# Deploy with: kubectl apply --server-side -k config
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- crd
- rbac
- manager/manager.yaml
images:
- name: database
  newName: database
  newTag: latest
