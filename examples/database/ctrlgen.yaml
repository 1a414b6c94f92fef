inputs: [./api/...]
rbac:
  leastPrivilege: true
  accessRoles: true
