inputs: [./api/...]
rbac:
  leastPrivilege: true
