# The bundled model, which learns from exact masks. Its three folds are the three splits of the heads.
weights_dtype: float16
cross_validate: true
rounds: 1
folds: 3
network: {widths: [8, 16, 32, 64], dropout: 0.1, slice_size: 48}
training: {epochs: 8, patience: null, batch_size: 16, learning_rate: 0.005, schedule: cosine}
update: {erosion_rounds: 0}
locator: {widths: [0, 16, 32, 64], augmentation: {rotation_deg: 35, zoom: 0.25}, training: {epochs: 12}}
pose:
  widths: [16, 32, 64]
  augmentation: {elastic_voxels: 1, blur_voxels: 0.6, sharpen: 0.4, noisy_air: 0.2, cut: 0.3}
  training: {epochs: 8}
student:
  widths: [0, 32, 64, 96]
  patch: [32, 40, 48]
  graft: 0.6
  erase: 0.05
  augmentation: {elastic_voxels: 3.5, cut: 0.1}
  training: {epochs: 60, batch_size: 3}
refiner:
  augmentation: {zoom: 0.12, blur_voxels: 1.4, sharpen: 0.3, noise: 0.03}
  training: {epochs: 20}
