inputs: [./api/...]
