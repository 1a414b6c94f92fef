inputs: [config/crd/peerpodvolumes.yaml]
crds:
  controllers: [PeerpodVolume]
